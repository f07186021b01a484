// Brings into the history what the stream does not report: see core/replication/table_shape.h.
//
// The source's catalog is read before every local commit. A change found there took place at some
// unknown point after the look before.
//
// - One that leaves the rows alone is applied when the stream first shows it, or else when the
//   stream reaches the point of that look.
// - One that may not casts doubt on every transaction that no earlier look vouches for. These are
//   applied but not committed, since the stream may yet explain the change, or show that some
//   came before it. If doubt remains at the point of the look, the session starts over.
// - From the first transaction in doubt, the next session commits nothing until the point of a
//   fresh copy. Unless that copy can prove them right, those transactions and the copy become one
//   checkpoint: a gap.
#pragma once

#include "pg/follower/copier.h"

namespace asof::pg {

// A table as the stream describes it.
struct Description {
  std::vector<StreamColumn> columns;
  bool identity_is_full = false;
  std::string schema{};
  std::string name{};
};

// What a session that starts over has learnt of the stream ahead. Losing it can only widen a gap.
struct Hindsight {
  std::optional<Lsn> doubt_from;  // the transactions before it are right without a copy
  bool needs_gap = false;
  Lsn old_columns_until = 0;  // a transaction up to here lacked a column that seemed older than it
  std::map<uint32_t, uint32_t> truncated_by;  // a table's last TRUNCATE
  bool was_copy_overtaken = false;  // by DDL on its tables, before the stream reached its point
};

// Any method may throw StartOver.
class Reconciler {
 public:
  Reconciler(History& history, Source& source, Hindsight& hindsight)
      : history_(history), source_(source), hindsight_(hindsight) {}

  // The first copy, or a resync. It commits.
  void copy_everything();

  // Looks at the catalog.
  void review();
  // While this is true, what has been applied since the last commit may be wrong.
  bool has_doubts() const;
  bool needs_copier() const;
  bool has_work() const { return !pending_.empty() || needs_copier(); }

  // Between transactions, when all that commit before `position` are applied: whether settle() has
  // work. The caller then commits first, unless there are doubts, and again afterwards.
  bool is_due(Lsn position) const;
  void settle(Lsn position);

  // The rest is about the transaction that begins here.
  void begin(uint32_t xid, Lsn commit_lsn);
  // It changes a table that is not followed. Null unless the stream brings all of that table's
  // rows.
  FollowedTable* admit(uint32_t oid, const Description& described);
  // Whether changes to the table can be passed over, since the gap ends with its copy or without
  // it.
  bool passes_over(uint32_t oid) const {
    return in_gap_ && (left_to_copy_.contains(oid) || !catalog().contains(oid));
  }
  // Gives the table the columns that it saw. False if they cannot be told apart: see passes_over().
  bool align(FollowedTable& table, const Description& described);
  // It changes rows of a partition, which may be gone before the catalog is read.
  void note_partition(FollowedTable& table, uint32_t partition);
  void note_truncation(const FollowedTable& table);
  // For a row that cannot be written. False if no change at the source accounts for that.
  bool leave_to_copy(uint32_t oid);
  // After its changes: adds the columns with defaults that seem to be older than it is, although
  // the stream has yet to show them. Returns their tables, which must be aligned again.
  std::vector<uint32_t> add_defaults(const std::vector<uint32_t>& changed);
  void end(Commit commit, const std::vector<uint32_t>& changed);

 private:
  struct Pending {
    Drift drift;
    std::optional<TableShape> ahead;  // none if the table has left the publication
    Lsn due = 0;
  };
  using Plan = std::map<uint32_t, Pending>;

  struct Transaction {
    uint32_t xid = 0;
    Lsn commit = 0;
  };

  // Columns that were added ahead of the stream. Nothing commits until it has borne that out.
  struct Guess {
    std::string last_column{};
    Lsn since = 0;
  };

  // One that is ahead of the stream.
  const Catalog& catalog() const { return copier_ ? copier_->catalog() : source_.catalog(); }
  std::optional<Drift> drift_of(const TableShape& known, const TableShape& ahead);
  Plan plan_for(const Catalog& catalog);
  static std::vector<uint32_t> tables_to_copy(const Plan& plan);
  void replan();
  bool was_default_missed(const Plan& before) const;
  void review_current();
  bool is_suspect(uint32_t oid) const;
  bool has_suspects() const;
  bool is_proven() const;
  Lsn first_in_doubt(uint32_t oid, Lsn latest) const;
  [[noreturn]] void start_over_in_doubt(Lsn latest);
  void require_gap();
  void begin_copy(Lsn position);

  std::vector<std::string> carry_out(const Plan& plan, bool everything);
  FollowedTable* predecessor_of(const std::string& schema, const std::string& name);
  void bring_up(const TableShape& source, const Drift& drift, bool everything);
  SourceColumn column_seen(const StreamColumn& seen, const SourceColumn* before,
                           const SourceColumn* after);
  void withdraw(FollowedTable& table);

  History& history_;
  Source& source_;
  Hindsight& hindsight_;
  Looks looks_;
  Plan pending_;
  std::optional<Lsn> planned_at_;
  Transaction current_;
  // By table: the commit of the transaction that last described it, and of the last that changed
  // it under a description that a look vouches for.
  std::map<uint32_t, Lsn> described_at_;
  std::map<uint32_t, Lsn> undisturbed_at_;
  // By part: its latest file, and TablePart::is_repacked for that.
  std::map<uint32_t, std::pair<uint32_t, bool>> repacked_;
  std::map<uint32_t, Guess> guesses_;

  // While the stream has yet to reach the point of a copy.
  std::optional<Copier> copier_;
  int64_t awaiting_copy_ = 0;  // transactions
  bool in_gap_ = false;
  std::set<uint32_t> left_to_copy_;
};

}  // namespace asof::pg
