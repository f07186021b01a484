#include "pg/rows/row_heap.h"

#include "pg/rows/memory.h"
#include "pg/versions/indexes.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "storage/lmgr.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

constexpr size_t kRowsInsertedTogether = 64;

// These call PostgreSQL unguarded.

TableRow null_row(size_t columns) {
  auto* values = static_cast<Datum*>(palloc0(columns * (sizeof(Datum) + sizeof(bool))));
  auto* nulls = reinterpret_cast<bool*>(values + columns);
  std::fill_n(nulls, columns, true);
  return {values, nulls};
}

HeapTupleHeader header_of(TupleTableSlot* slot) {
  return ExecFetchSlotHeapTuple(slot, false, nullptr)->t_data;
}

[[noreturn]] void fail_to_serialize() {
  ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
          errmsg("could not serialize access due to concurrent update"),
          errhint("Retry the transaction."));
}

}  // namespace

RowCursor::RowCursor(RowHeap& heap, int index, size_t bound_count, Snapshot snapshot)
    : heap_(heap), row_{heap.new_row()} {
  call([&] {
    slot_ = table_slot_create(heap.heap_, nullptr);
    if (index == kNoIndex) {
      heap_scan_ = table_beginscan(heap.heap_, snapshot, 0, nullptr);
    } else {
      index_scan_ =
          begin_index_scan(heap.heap_, index_open(heap.layout_.indexes[index], AccessShareLock),
                           snapshot, static_cast<int>(bound_count));
    }
  });
}

void RowCursor::close() {
  call([&] {
    ExecDropSingleTupleTableSlot(slot_);
    if (heap_scan_ != nullptr) {
      table_endscan(heap_scan_);
    } else {
      Relation index = index_scan_->indexRelation;
      index_endscan(index_scan_);
      index_close(index, NoLock);
    }
    pfree(row_.values());
  });
}

// What a scan allocates on its way must last as long as the cursor, whatever the caller's context.
void RowCursor::seek(std::span<const IndexBound> bounds) {
  const InContext context(slot_->tts_mcxt);
  call([&] {
    Relation index = index_scan_->indexRelation;
    ScanKeyData keys[INDEX_MAX_KEYS];
    int count = 0;
    for (const IndexBound& bound : bounds) {
      const Oid type = index->rd_opcintype[bound.column];
      const Oid compare =
          get_opfamily_member(index->rd_opfamily[bound.column], type, type, bound.strategy);
      ScanKeyEntryInitialize(&keys[count++], 0, bound.column + 1, bound.strategy, InvalidOid,
                             index->rd_indcollation[bound.column], get_opcode(compare),
                             bound.value);
    }
    index_rescan(index_scan_, keys, count, nullptr, 0);
  });
}

const StoredRow* RowCursor::next(ScanDirection direction) {
  const InContext context(slot_->tts_mcxt);
  return call([&]() -> const StoredRow* {
    CHECK_FOR_INTERRUPTS();
    if (heap_scan_ != nullptr ? !table_scan_getnextslot(heap_scan_, direction, slot_)
                              : !index_getnext_slot(index_scan_, direction, slot_)) {
      return nullptr;
    }
    heap_.read(slot_, row_);
    return &row_;
  });
}

const StoredRow* RowCursor::find(Datum key) {
  const IndexBound bound{0, BTEqualStrategyNumber, key};
  seek({&bound, 1});
  return next(ForwardScanDirection);
}

RowHeap::RowHeap(const HeapLayout& layout, MemoryContext context)
    : layout_(layout),
      context_(context),
      heap_(call([&] { return table_open(layout.heap, NoLock); })) {}

void RowHeap::close() {
  call([&] {
    if (executor_ != nullptr) {
      ExecCloseIndices(target_);
      ExecResetTupleTable(executor_->es_tupleTable, false);
      FreeExecutorState(executor_);
    }
    table_close(heap_, NoLock);
  });
}

TableRow RowHeap::new_row() const {
  return call([&] { return null_row(layout_.attnums.size()); });
}

void RowHeap::read(TupleTableSlot* slot, StoredRow& row) const {
  slot_getallattrs(slot);
  for (size_t i = 0; i < layout_.attnums.size(); ++i) {
    const int stored = layout_.attnums[i] - 1;
    row.values()[i] = stored < 0 ? 0 : slot->tts_values[stored];
    row.nulls()[i] = stored < 0 || slot->tts_isnull[stored];
  }
  row.place = slot->tts_tid;
  row.writer = HeapTupleHeaderGetXmin(header_of(slot));
}

StoredRow RowHeap::copy(const StoredRow& row) const {
  StoredRow copied{null_row(layout_.attnums.size()), row.place, row.writer};
  for (int i = 0; i < std::ssize(layout_.attnums); ++i) {
    if (!row.is_null(i)) {
      const FormData_pg_attribute& column =
          *TupleDescAttr(RelationGetDescr(heap_), layout_.attnums[i] - 1);
      copied.set(i, datumCopy(row.values()[i], column.attbyval, column.attlen));
    }
  }
  return copied;
}

void RowHeap::scan(int index, const std::vector<IndexBound>& bounds, ScanDirection direction,
                   Snapshot snapshot, const std::function<bool(const StoredRow&)>& visit) {
  RowCursor cursor(*this, index, bounds.size(), snapshot);
  if (index != kNoIndex) {
    cursor.seek(bounds);
  }
  const StoredRow* row = cursor.next(direction);
  while (row != nullptr && visit(*row)) {
    row = cursor.next(direction);
  }
  cursor.close();
}

std::optional<StoredRow> RowHeap::first(int index, const std::vector<IndexBound>& bounds,
                                        ScanDirection direction, Snapshot snapshot) {
  std::optional<StoredRow> found;
  scan(index, bounds, direction, snapshot, [&](const StoredRow& row) {
    found = call([&] { return copy(row); });
    return false;
  });
  return found;
}

std::optional<StoredRow> RowHeap::find(Datum key, Snapshot snapshot) {
  return first(kPrimaryKey, {{0, BTEqualStrategyNumber, key}}, ForwardScanDirection, snapshot);
}

void RowHeap::begin_writing() {
  if (executor_ != nullptr) {
    ResetPerTupleExprContext(executor_);
    return;
  }
  LockRelation(heap_, RowExclusiveLock);
  MemoryContext caller = MemoryContextSwitchTo(context_);
  EState* executor = CreateExecutorState();
  MemoryContextSwitchTo(executor->es_query_cxt);
  target_ = makeNode(ResultRelInfo);
  InitResultRelInfo(target_, heap_, 0, nullptr, 0);
  target_->ri_TrigDesc = nullptr;  // triggers belong on the foreign table
  ExecOpenIndices(target_, true);
  fetched_ = table_slot_create(heap_, &executor->es_tupleTable);
  arbiter_ = list_make1_oid(layout_.indexes[kPrimaryKey]);
  executor_ = executor;
  MemoryContextSwitchTo(caller);
}

TupleTableSlot* RowHeap::form(const TableRow& row, size_t slot_number) {
  if (slot_number == static_cast<size_t>(list_length(slots_))) {
    MemoryContext caller = MemoryContextSwitchTo(executor_->es_query_cxt);
    slots_ = lappend(slots_, table_slot_create(heap_, &executor_->es_tupleTable));
    MemoryContextSwitchTo(caller);
  }
  auto* slot = static_cast<TupleTableSlot*>(list_nth(slots_, static_cast<int>(slot_number)));
  ExecStoreAllNullTuple(slot);
  for (size_t i = 0; i < layout_.attnums.size(); ++i) {
    if (const int stored = layout_.attnums[i] - 1; stored >= 0) {
      slot->tts_values[stored] = row.values()[i];
      slot->tts_isnull[stored] = row.nulls()[i];
    }
  }
  if (heap_->rd_att->constr != nullptr) {
    ExecConstraints(target_, slot, executor_);
  }
  return slot;
}

void RowHeap::index_row(TupleTableSlot* slot, bool* conflict) {
  insert_index_entries(target_, slot, executor_, arbiter_, conflict);
}

void RowHeap::insert(std::span<const TableRow> rows) {
  call([&] {
    for (size_t done = 0; done < rows.size(); done += kRowsInsertedTogether) {
      CHECK_FOR_INTERRUPTS();
      begin_writing();
      const size_t count = std::min(rows.size() - done, kRowsInsertedTogether);
      TupleTableSlot* slots[kRowsInsertedTogether];
      for (size_t i = 0; i < count; ++i) {
        slots[i] = form(rows[done + i], i);
      }
      MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor_));
      table_multi_insert(heap_, slots, static_cast<int>(count), GetCurrentCommandId(true), 0,
                         nullptr);
      MemoryContextSwitchTo(caller);
      for (size_t i = 0; i < count; ++i) {
        index_row(slots[i]);
      }
    }
  });
}

bool RowHeap::try_insert(TupleTableSlot* slot) {
  const TransactionId xid = GetCurrentTransactionId();
  const uint32 token = SpeculativeInsertionLockAcquire(xid);
  bool conflict = false;
  table_tuple_insert_speculative(heap_, slot, GetCurrentCommandId(true), 0, nullptr, token);
  index_row(slot, &conflict);
  table_tuple_complete_speculative(heap_, slot, token, !conflict);
  SpeculativeInsertionLockRelease(xid);
  return !conflict;
}

std::optional<StoredRow> RowHeap::insert_or_lock(const TableRow& row, Snapshot snapshot) {
  return call([&]() -> std::optional<StoredRow> {
    begin_writing();
    for (;;) {
      CHECK_FOR_INTERRUPTS();
      TupleTableSlot* slot = form(row);
      ItemPointerData place;
      ItemPointerSetInvalid(&place);
      if (is_new_to_indexes(target_, slot, executor_, arbiter_, &place)) {
        if (try_insert(slot)) {
          return std::nullopt;
        }
        continue;
      }
      TM_FailureData failure;
      const TM_Result result =
          table_tuple_lock(heap_, &place, snapshot, fetched_, GetCurrentCommandId(true),
                           LockTupleNoKeyExclusive, LockWaitBlock, 0, &failure);
      if (result == TM_Invisible) {
        CommandCounterIncrement();  // this very command wrote it
        continue;
      }
      if (IsolationUsesXactSnapshot() &&
          (result != TM_Ok ||
           (!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(header_of(fetched_))) &&
            !table_tuple_satisfies_snapshot(heap_, fetched_, snapshot)))) {
        fail_to_serialize();
      }
      if (result == TM_Ok) {
        StoredRow found{null_row(layout_.attnums.size())};
        read(fetched_, found);
        return copy(found);
      }
    }
  });
}

RowLock RowHeap::lock(ItemPointerData place, Snapshot snapshot, LockTupleMode mode,
                      LockWaitPolicy wait) {
  return call([&] {
    begin_writing();
    const bool follows = !IsolationUsesXactSnapshot();
    RowLock taken{};
    taken.result = table_tuple_lock(
        heap_, &place, snapshot, fetched_, snapshot->curcid, mode, wait,
        TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS | (follows ? TUPLE_LOCK_FLAG_FIND_LAST_VERSION : 0),
        &taken.failure);
    if (taken.result == TM_Invisible) {
      elog(ERROR, "attempted to lock invisible tuple");
    }
    if (taken.result == TM_Updated || (taken.result == TM_Deleted && !follows)) {
      fail_to_serialize();
    }
    if (taken.result == TM_Ok) {
      StoredRow found{null_row(layout_.attnums.size())};
      read(fetched_, found);
      taken.row = copy(found);
    }
    return taken;
  });
}

std::optional<StoredRow> RowHeap::find_and_lock(Datum key, Snapshot snapshot) {
  const std::optional<StoredRow> found = find(key, snapshot);
  if (!found) {
    return std::nullopt;
  }
  const RowLock taken = lock(found->place, snapshot);
  return taken.result == TM_Ok ? std::optional(taken.row) : std::nullopt;
}

void RowHeap::update(ItemPointerData place, const TableRow& row) {
  call([&] {
    begin_writing();
    fetched_->tts_tid = place;
    ExecSimpleRelationUpdate(target_, executor_, nullptr, fetched_, form(row));
  });
}

void RowHeap::remove(ItemPointerData place) {
  call([&] {
    begin_writing();
    simple_table_tuple_delete(heap_, &place, InvalidSnapshot);
  });
}

void RowHeap::remove_unless_taken(ItemPointerData place, Snapshot snapshot) {
  call([&] {
    begin_writing();
    TM_FailureData failure;
    if (table_tuple_lock(heap_, &place, snapshot, fetched_, snapshot->curcid, LockTupleExclusive,
                         LockWaitSkip, 0, &failure) == TM_Ok) {
      simple_table_tuple_delete(heap_, &place, InvalidSnapshot);
    }
  });
}

}  // namespace asof::pg
