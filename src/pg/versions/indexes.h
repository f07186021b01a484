// The functions on indexes that differ between versions. All call PostgreSQL unguarded.
#pragma once

#include "pg/boundary/postgres.h"

extern "C" {
#include "access/genam.h"
#include "executor/executor.h"
}

namespace asof::pg {

inline IndexScanDesc begin_index_scan(Relation heap, Relation index, Snapshot snapshot, int keys) {
#if PG_VERSION_NUM >= 180000
  return index_beginscan(heap, index, snapshot, nullptr, keys, 0);
#else
  return index_beginscan(heap, index, snapshot, keys, 0);
#endif
}

inline Size shared_index_scan_size(Relation index, Snapshot snapshot, [[maybe_unused]] int keys) {
#if PG_VERSION_NUM >= 180000
  return index_parallelscan_estimate(index, keys, 0, snapshot, false, true, 0);
#elif PG_VERSION_NUM >= 170000
  return index_parallelscan_estimate(index, keys, 0, snapshot);
#else
  return index_parallelscan_estimate(index, snapshot);
#endif
}

inline void share_index_scan(Relation heap, Relation index, Snapshot snapshot,
                             ParallelIndexScanDesc shared) {
#if PG_VERSION_NUM >= 180000
  index_parallelscan_initialize(heap, index, snapshot, false, true, 0, nullptr, shared);
#else
  index_parallelscan_initialize(heap, index, snapshot, shared);
#endif
}

inline IndexScanDesc join_index_scan(Relation heap, Relation index, int keys,
                                     ParallelIndexScanDesc shared) {
#if PG_VERSION_NUM >= 180000
  return index_beginscan_parallel(heap, index, nullptr, keys, 0, shared);
#else
  return index_beginscan_parallel(heap, index, keys, 0, shared);
#endif
}

// With `conflict`, a repeat in one of the arbiters sets it instead of raising an error.
inline void insert_index_entries(ResultRelInfo* target, TupleTableSlot* slot, EState* executor,
                                 List* arbiters, bool* conflict) {
#if PG_VERSION_NUM >= 160000
  ExecInsertIndexTuples(target, slot, executor, false, conflict != nullptr, conflict, arbiters,
                        false);
#else
  ExecInsertIndexTuples(target, slot, executor, false, conflict != nullptr, conflict, arbiters);
#endif
}

// Otherwise `other` is set to the row that the arbiters already have.
inline bool is_new_to_indexes(ResultRelInfo* target, TupleTableSlot* slot, EState* executor,
                              List* arbiters, ItemPointer other) {
#if PG_VERSION_NUM >= 180000
  ItemPointerData none;
  ItemPointerSetInvalid(&none);
  return ExecCheckIndexConstraints(target, slot, executor, other, &none, arbiters);
#else
  return ExecCheckIndexConstraints(target, slot, executor, other, arbiters);
#endif
}

}  // namespace asof::pg
