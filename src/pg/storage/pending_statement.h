#pragma once

#include "core/history/pending_rows.h"
#include "pg/storage/heap_page_store.h"
#include "pg/storage/row_encoder.h"
#include "pg/storage/scratch_page_store.h"

namespace asof::pg {

// What one statement does to one table. That becomes one record of the log when the statement
// ends, or earlier if a nested query needs to see it.
class PendingStatement {
 public:
  PendingStatement(const PendingStatement&) = delete;
  PendingStatement& operator=(const PendingStatement&) = delete;

  // May be called again.
  void finish();

  // Makes the work of commands before `command` visible, as a plain table's would be.
  static void flush_all(Oid relid, CommandId command);
  static void flush_all_tables(CommandId command);
  // Call when this transaction has changed or removed stored rows of the table.
  static void note_changed_rows(Oid relid);
  static void end_subtransaction(bool committed);
  static void end_transaction();

 protected:
  enum class Kind { kAddsRows, kChangesRows };

  PendingStatement(Relation relation, CommandId command, Kind kind);
  ~PendingStatement();

  // Sets `valid` in the tuple that `prepared_` has the values of, and returns that.
  TupleTableSlot* store_prepared(const Row& row, const Neighbours& neighbours);
  // Call after adding to pending().
  void check_memory() {
    if (pending().memory() >= next_memory_check_) {
      limit_memory();
    }
  }
  // Makes visible what other parts of this statement have changed. Returns whether there was any.
  bool flush_own_changes();

  const std::shared_ptr<Table> table_;
  const CommandId command_;
  RowEncoder encoder_;
  HeapPageStore store_;
  ScratchPageStore scratch_;
  TupleTableSlot* prepared_;
  // Whether a nested command has changed stored rows.
  bool overtaken_ = false;

 private:
  // Rows flushed inside a subtransaction deeper than their statement's, which may yet roll back.
  struct Provisional {
    int nest_level;
    PendingRows::Runs runs;
  };

  virtual PendingRows& pending() = 0;
  // Writes pending(), and adds the record.
  virtual void publish(HeapPageStore& store) = 0;
  // Hears that what this transaction sees of the log has changed.
  virtual void forget_log() {}

  void limit_memory();
  void flush();
  template <class Body>
  void reporting_errors(Body body);

  const Kind kind_;
  const int nest_level_;
  std::vector<Provisional> provisional_;
  size_t next_memory_check_ = 0;
  Arena validity_;
};

// How much a statement's rows may take before they are spilled.
size_t memory_for_rows();

}  // namespace asof::pg
