#pragma once

#include "core/history/pending_rows.h"
#include "pg/storage/heap_page_store.h"
#include "pg/storage/row_encoder.h"
#include "pg/storage/scratch_page_store.h"

namespace asof::pg {

// One statement's inserts into one table. They become one segment when the statement ends, or
// earlier if a nested query needs to see them.
class Writer {
 public:
  struct Options {
    CommandId command;
    bool skip_repeats;    // ON CONFLICT DO NOTHING
    bool exact_validity;  // someone reads `valid` from the inserted tuples
  };

  Writer(Relation relation, Options options);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // Returns the tuple as the table will give it back, `valid` included, until the next call.
  TupleTableSlot* prepare(TupleTableSlot* tuple);
  // Returns false if the tuple is skipped as a repeat.
  bool add_prepared();
  void finish();

  // Makes the rows of commands before `command` visible, as a plain table's would be.
  static void flush_all(Oid relid, CommandId command);
  // Call when this transaction has changed the table.
  static void forget_logs(Oid relid);
  static void end_subtransaction(bool committed);
  static void end_transaction();

 private:
  // Rows flushed inside a subtransaction deeper than their statement's, which may yet roll back.
  struct Provisional {
    int nest_level;
    PendingRows::Runs runs;
  };

  const LogState& present_log();
  Validity validity_of_new(const Row& row);
  void limit_memory();
  void flush();
  void publish(Descriptor segment, HeapPageStore& store);
  template <class Body>
  void reporting_errors(Body body);

  const std::shared_ptr<Table> table_;
  const Options options_;
  const int nest_level_;
  RowEncoder encoder_;
  HeapPageStore store_;
  ScratchPageStore scratch_;
  PendingRows pending_;
  std::vector<Provisional> provisional_;
  std::shared_ptr<const LogState> present_log_;
  size_t next_memory_check_ = 0;
  TupleTableSlot* prepared_;
  Row prepared_row_;
  Arena validity_;
};

}  // namespace asof::pg
