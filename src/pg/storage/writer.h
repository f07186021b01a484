#pragma once

#include "pg/storage/counter.h"
#include "pg/storage/pending_statement.h"

namespace asof::pg {

// One statement's inserts into one table, which become a segment.
class Writer final : public PendingStatement {
 public:
  struct Options {
    CommandId command;
    bool skip_repeats;    // ON CONFLICT DO NOTHING
    bool exact_validity;  // someone reads `valid` from the inserted tuples
  };

  Writer(Relation relation, Options options);

  // Returns the tuple as the table will give it back, `valid` included, until the next call.
  TupleTableSlot* prepare(TupleTableSlot* tuple);
  // Returns false if the tuple is skipped, as a repeat or as below the horizon.
  bool add_prepared();

 private:
  PendingRows& pending() override { return pending_; }
  void publish(HeapPageStore& store) override;
  void forget_log() override;

  const LogState& present_log();
  int64_t horizon();
  bool is_stored(const Row& row);

  const Options options_;
  PendingRows pending_;
  Footprint footprint_;  // of every row so far, since a rollback may bring flushed ones back
  std::shared_ptr<const LogState> present_log_;
  std::optional<int64_t> horizon_;
  Row prepared_row_;
};

}  // namespace asof::pg
