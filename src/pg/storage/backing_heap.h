// Rows of a backing table, read and written below the executor.
#pragma once

#include "core/segment/row.h"
#include "pg/schema/backing.h"

extern "C" {
#include "access/genam.h"
#include "executor/tuptable.h"
#include "storage/buf.h"
#include "utils/snapshot.h"
}

namespace asof::pg {

struct BackingRow {
  int64_t id;
  int32_t page;
  Bytes data;
};

// Takes a tuple apart without trusting it. Calls nothing and throws nothing.
std::optional<BackingRow> parse_backing_row(HeapTupleHeader tuple, size_t size);

// Everything committed so far and all that this transaction has done, in this command too.
// It lasts until the next call. The statement's older snapshot keeps what it sees from vacuum.
Snapshot present_snapshot();

// The owner calls close(); after an error, the abort does.
class BackingHeap {
 public:
  BackingHeap(const BackingTable& table, LOCKMODE mode) : table_(table), mode_(mode) {}

  Relation heap();
  Relation index();
  void close();

  ItemPointerData insert(const BackingRow& row, CommandId command);
  // Deletes the rows of earlier commands with this id, and returns the size of their data.
  int64_t remove(int64_t id);
  void remove(ItemPointerData tid);

 private:
  BackingTable table_;
  LOCKMODE mode_;
  Relation heap_ = nullptr;
  Relation index_ = nullptr;
};

// Rows in primary key order. The owner calls end().
class BackingScan {
 public:
  BackingScan(BackingHeap& table, Snapshot snapshot);

  // Restarts, on the given ids and pages.
  void seek(Interval ids, Interval pages = {0, INT32_MAX});
  // The row, tuple() and buffer() last until the next call.
  std::optional<BackingRow> next(ScanDirection direction = ForwardScanDirection);
  // next() in two steps, for a caller that may know the row already. fetch() gives nothing for a
  // row that the snapshot does not see.
  struct Indexed {
    int64_t id;
    ItemPointerData tid;
  };
  std::optional<Indexed> next_indexed(ScanDirection direction);
  std::optional<BackingRow> fetch();
  HeapTuple tuple() const { return reinterpret_cast<HeapTupleTableSlot*>(slot_)->tuple; }
  Buffer buffer() const { return reinterpret_cast<BufferHeapTupleTableSlot*>(slot_)->buffer; }
  void end();

 private:
  BackingRow current_row() const;

  IndexScanDesc scan_ = nullptr;
  TupleTableSlot* slot_ = nullptr;
};

}  // namespace asof::pg
