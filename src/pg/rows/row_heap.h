// Reading and writing one heap of a row table, with no check of privileges or of the kind's rules.
#pragma once

#include <span>

#include "pg/rows/layout.h"

extern "C" {
#include "access/genam.h"
#include "access/tableam.h"
#include "nodes/execnodes.h"
}

namespace asof::pg {

// A condition on a column of an index, counted from 0. Bounds come in the index's column order.
struct IndexBound {
  int column;
  StrategyNumber strategy;
  Datum value;
};

constexpr int kPrimaryKey = 0;
constexpr int kNoIndex = -1;  // the whole heap, in any order

struct RowLock {
  TM_Result result;  // TM_Ok, TM_Deleted, TM_SelfModified or TM_WouldBlock
  TM_FailureData failure;
  StoredRow row;  // for TM_Ok: a copy of the newest version
};

// Copies are made in the current memory context. Writes show after the next command id begins.
class RowHeap {
 public:
  RowHeap(const HeapLayout& layout, MemoryContext context);
  void close();

  Relation relation() const { return heap_; }
  const HeapLayout& layout() const { return layout_; }
  // All NULL.
  TableRow new_row() const;

  // Calls `visit` until it returns false. The row that it gets lasts until it returns.
  void scan(int index, const std::vector<IndexBound>& bounds, ScanDirection direction,
            Snapshot snapshot, const std::function<bool(const StoredRow&)>& visit);
  // A copy of the first row of such a scan.
  std::optional<StoredRow> first(int index, const std::vector<IndexBound>& bounds,
                                 ScanDirection direction, Snapshot snapshot);
  // By a primary key of one column.
  std::optional<StoredRow> find(Datum key, Snapshot snapshot);

  // As SELECT FOR UPDATE does: it waits for other writers, and then takes the newest version or,
  // from REPEATABLE READ up, fails.
  RowLock lock(ItemPointerData place, Snapshot snapshot, LockTupleMode mode = LockTupleExclusive,
               LockWaitPolicy wait = LockWaitBlock);
  std::optional<StoredRow> find_and_lock(Datum key, Snapshot snapshot);

  // A repeated primary key is a unique violation.
  void insert(std::span<const TableRow> rows);
  void insert(const TableRow& row) { insert(std::span(&row, 1)); }
  // As ON CONFLICT does: inserts the row, or else locks and returns the one that has its key.
  std::optional<StoredRow> insert_or_lock(const TableRow& row, Snapshot snapshot);
  // For these two the caller has locked the row, or keeps other writers out.
  void update(ItemPointerData place, const TableRow& row);
  void remove(ItemPointerData place);
  // Does nothing if another transaction has removed the row, or is about to.
  void remove_unless_taken(ItemPointerData place, Snapshot snapshot);

 private:
  friend class RowCursor;

  // These call PostgreSQL unguarded.
  void begin_writing();
  TupleTableSlot* form(const TableRow& row, size_t slot_number = 0);
  void index_row(TupleTableSlot* slot, bool* conflict = nullptr);
  bool try_insert(TupleTableSlot* slot);
  void read(TupleTableSlot* slot, StoredRow& row) const;
  StoredRow copy(const StoredRow& row) const;

  const HeapLayout& layout_;
  MemoryContext context_;
  Relation heap_;
  // These are made by the first write.
  EState* executor_ = nullptr;
  ResultRelInfo* target_ = nullptr;
  TupleTableSlot* fetched_ = nullptr;
  List* slots_ = NIL;
  List* arbiter_ = NIL;
};

// For many seeks under one snapshot, each with the same count of bounds.
class RowCursor {
 public:
  RowCursor(RowHeap& heap, int index, size_t bound_count, Snapshot snapshot);
  void close();

  void seek(std::span<const IndexBound> bounds);
  // Null at the end. The row lasts until the next call.
  const StoredRow* next(ScanDirection direction);
  const StoredRow* find(Datum key);

 private:
  RowHeap& heap_;
  TupleTableSlot* slot_ = nullptr;
  TableScanDesc heap_scan_ = nullptr;
  IndexScanDesc index_scan_ = nullptr;
  StoredRow row_;
};

}  // namespace asof::pg
