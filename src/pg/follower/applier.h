#pragma once

#include "pg/follower/reconciler.h"

extern "C" {
#include "lib/stringinfo.h"
struct LogicalRepTupleData;
}

namespace asof::pg {

// Writes the messages that lie between a transaction's Begin and its Commit into the history.
class Applier {
 public:
  Applier(History& history, Reconciler& reconciler, int source_encoding)
      : history_(history), reconciler_(reconciler), source_encoding_(source_encoding) {}

  void begin(uint32_t xid, Lsn commit_lsn);
  // `message` is past its first byte, which is `kind`. What this allocates can be freed after it.
  void apply(char kind, StringInfo message);
  // Makes the transaction a checkpoint or a part of a gap, unless it held nothing for this job.
  void commit(Lsn end_lsn, TimestampTz time);

 private:
  struct Described {
    Description description;
    bool is_aligned = false;
    bool is_passed_over = false;
    uint64_t last_transaction = 0;
  };

  void describe(StringInfo message);
  FollowedTable* table_to_change(uint32_t oid);
  void put(const FollowedTable& table, const LogicalRepTupleData* old,
           const LogicalRepTupleData& row);
  void parse(RowWriter& writer, const TableShape& shape, const LogicalRepTupleData& row,
             bool key_only, Values& values);
  void annotate(StringInfo message);

  History& history_;
  Reconciler& reconciler_;
  const int source_encoding_;  // the source converts values for us, but not messages
  std::unordered_map<uint32_t, Described> described_;
  uint64_t transactions_ = 0;

  // Of the current transaction.
  Commit commit_;
  Oid just_described_ = InvalidOid;  // since the last change
  std::vector<uint32_t> changed_;

  std::vector<const char*> texts_;
  Values values_;
  Values old_key_;
  Values previous_;
};

}  // namespace asof::pg
