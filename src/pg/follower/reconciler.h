// Brings into the history what the stream does not report: see core/replication/table_shape.h.
//
// The source's catalog is read before every local commit. A change found there took place at some
// unknown point, so it is applied when the stream first shows it, or else when the stream reaches
// the point of that reading. What only a copy can tell is applied at the point of the copy.
#pragma once

#include "pg/follower/copier.h"

namespace asof::pg {

// A table as the stream describes it.
struct Description {
  std::vector<StreamColumn> columns;
  bool identity_is_full = false;
};

class Reconciler {
 public:
  Reconciler(History& history, Source& source) : history_(history), source_(source) {}

  // The first copy, or a resync. It commits.
  void copy_everything();

  // Looks at the catalog. Throws StartOver if that casts doubt on what is written but uncommitted.
  void review();
  // While this is true, what has been applied since the last commit may be wrong.
  bool has_doubts() const;
  // Whether a transaction that changed these tables came before everything that is in doubt.
  bool precedes_doubts(const std::vector<uint32_t>& changed) const;
  bool awaits_copy(uint32_t table) const;
  bool needs_copier() const;
  bool has_work() const { return !pending_.empty(); }

  // Between transactions, when all that commit before `position` are applied: whether settle() has
  // work. The caller then commits first, unless there are doubts, and again afterwards.
  bool is_due(Lsn position) const;
  void settle(Lsn position);

  // Gives the table the columns that transaction `xid` saw.
  void align(FollowedTable& table, const Description& described, uint32_t xid);
  // Transaction `xid` changed rows of a partition, which may be gone before the catalog is read.
  void note_partition(FollowedTable& table, uint32_t partition, uint32_t xid);
  void note_truncation(const FollowedTable& table, uint32_t xid);

 private:
  struct Pending {
    Drift drift;
    std::optional<TableShape> ahead;  // none if the table has left the publication
    Lsn due = 0;
    int64_t since = 0;  // the last checkpoint before it was noticed
  };
  using Plan = std::map<uint32_t, Pending>;

  Plan plan_for(const Catalog& catalog) const;
  bool may_have_been_unlogged(const TableShape& known, const PublishedTable& ahead) const;
  void replan();
  std::vector<std::string> carry_out(const Plan& plan, const Catalog& catalog, bool everything);
  FollowedTable* predecessor_of(const TableShape& table);
  void bring_up(const TableShape& source, const Drift& drift, bool everything);
  SourceColumn column_seen(const StreamColumn& seen, const SourceColumn* before,
                           const SourceColumn* after);
  void withdraw(FollowedTable& table);

  History& history_;
  Source& source_;
  Plan pending_;
  std::optional<Lsn> planned_at_;
  std::optional<Copier> copier_;
  std::map<uint32_t, uint32_t> truncated_by_;  // a table's last TRUNCATE in this session
};

}  // namespace asof::pg
