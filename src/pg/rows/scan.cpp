// Scans a row table's heap or one of its indexes. Apart from begin_scan(), this is C.
#include <numeric>

#include "pg/rows/callbacks.h"
#include "pg/rows/row_heap.h"
#include "pg/versions/explain.h"
#include "pg/versions/indexes.h"

extern "C" {
#include "access/relscan.h"
#include "access/table.h"
#include "access/visibilitymap.h"
#include "executor/executor.h"
#include "executor/nodeIndexscan.h"
#include "nodes/makefuncs.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/ruleutils.h"
}

namespace asof::pg {
namespace {

struct RowScan {
  // From a column of the heap, or of the index in an index-only scan, to one of the table.
  struct Move {
    int from;
    int to;
  };

  std::vector<Move> moves;
  int columns_read = 0;
  const TableKind* computing_kind = nullptr;

  Relation heap = nullptr;
  TupleTableSlot* stored = nullptr;
  TableScanDesc heap_scan = nullptr;
  bool is_positioned = false;

  Relation index = nullptr;
  IndexScanDesc index_scan = nullptr;
  ScanDirection direction = ForwardScanDirection;
  bool is_index_only = false;
  Buffer visibility_page = InvalidBuffer;
  ScanKey keys = nullptr;
  int key_count = 0;
  IndexRuntimeKeyInfo* runtime_keys = nullptr;
  int runtime_key_count = 0;
  ExprContext* key_context = nullptr;
  ExprState* stop = nullptr;
};

RowScan& state_of(ForeignScanState* node) { return *static_cast<RowScan*>(node->fdw_state); }
ForeignScan* plan_of(ForeignScanState* node) { return castNode(ForeignScan, node->ss.ps.plan); }
Snapshot snapshot_of(ForeignScanState* node) { return node->ss.ps.state->es_snapshot; }

List* stop_conditions(const ForeignScan* plan) {
  return list_copy_tail(plan->fdw_exprs, list_nth_int(plan->fdw_private, kScanKeyCount));
}

void choose_moves(RowScan& scan, const RowLayout& layout, const List* fields) {
  const std::vector<AttrNumber>& attnums = layout.heaps[0].attnums;
  const KindHeap& described = layout.kind->description.heaps[0];
  std::vector<int> columns;
  for (int i = kScanFirstColumn; i < list_length(fields); ++i) {
    columns.push_back(list_nth_int(fields, i));
    if (attnums[columns.back()] == InvalidAttrNumber) {
      scan.computing_kind = layout.kind;
    }
  }
  if (scan.computing_kind != nullptr) {
    columns.resize(attnums.size());
    std::iota(columns.begin(), columns.end(), 0);
  }
  for (const int column : columns) {
    int from = attnums[column] - 1;
    if (scan.is_index_only) {
      const std::vector<int>& held = described.indexes[list_nth_int(fields, kScanIndex)].columns;
      from = static_cast<int>(std::ranges::find(held, column) - held.begin());
    }
    if (from >= 0) {
      scan.moves.push_back({from, column});
      scan.columns_read = std::max(scan.columns_read, from + 1);
    }
  }
}

void begin_scan(ForeignScanState* node, int flags) {
  EState* estate = node->ss.ps.state;
  const List* fields = plan_of(node)->fdw_private;
  const std::shared_ptr<const RowLayout> layout = layout_of(node->ss.ss_currentRelation);
  RowScan& scan = *make_in<RowScan>(estate->es_query_cxt);
  node->fdw_state = &scan;
  scan.direction =
      list_nth_int(fields, kScanIsBackward) ? BackwardScanDirection : ForwardScanDirection;
  scan.is_index_only = list_nth_int(fields, kScanIsIndexOnly) != 0;
  choose_moves(scan, *layout, fields);
  call([&] {
    scan.heap = table_open(layout->heaps[0].heap, NoLock);
    scan.stored = table_slot_create(scan.heap, &estate->es_tupleTable);
    if (const int index = list_nth_int(fields, kScanIndex); index != kNoIndex) {
      scan.index = index_open(layout->heaps[0].indexes[index], AccessShareLock);
    }
    if (scan.index != nullptr && (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0) {
      List* keys =
          list_truncate(list_copy(plan_of(node)->fdw_exprs), list_nth_int(fields, kScanKeyCount));
      scan.stop = ExecInitQual(stop_conditions(plan_of(node)), &node->ss.ps);
      ExecIndexBuildScanKeys(&node->ss.ps, scan.index, keys, false, &scan.keys, &scan.key_count,
                             &scan.runtime_keys, &scan.runtime_key_count, nullptr, nullptr);
      scan.key_context = CreateExprContext(estate);
    }
  });
}

void position(ForeignScanState* node, RowScan& scan) {
  TupleTableSlot* row = node->ss.ss_ScanTupleSlot;
  std::fill_n(row->tts_isnull, row->tts_tupleDescriptor->natts, true);
  if (scan.index == nullptr) {
    if (scan.heap_scan == nullptr) {
      scan.heap_scan = table_beginscan(scan.heap, snapshot_of(node), 0, nullptr);
    } else {
      table_rescan(scan.heap_scan, nullptr);
    }
  } else {
    if (scan.index_scan == nullptr) {
      scan.index_scan = begin_index_scan(scan.heap, scan.index, snapshot_of(node), scan.key_count);
    }
    scan.index_scan->xs_want_itup = scan.is_index_only;
    ResetExprContext(scan.key_context);
    ExecIndexEvalRuntimeKeys(scan.key_context, scan.runtime_keys, scan.runtime_key_count);
    index_rescan(scan.index_scan, scan.keys, scan.key_count, nullptr, 0);
  }
  scan.is_positioned = true;
}

bool next_from_index_alone(RowScan& scan, TupleTableSlot* row) {
  while (ItemPointer place = index_getnext_tid(scan.index_scan, scan.direction)) {
    CHECK_FOR_INTERRUPTS();
    const BlockNumber block = ItemPointerGetBlockNumber(place);
    if (VM_ALL_VISIBLE(scan.heap, block, &scan.visibility_page)) {
      PredicateLockPage(scan.heap, block, scan.index_scan->xs_snapshot);
    } else if (!index_fetch_heap(scan.index_scan, scan.stored)) {
      continue;
    }
    for (const RowScan::Move& move : scan.moves) {
      row->tts_values[move.to] =
          index_getattr(scan.index_scan->xs_itup, move.from + 1, scan.index_scan->xs_itupdesc,
                        &row->tts_isnull[move.to]);
    }
    return true;
  }
  return false;
}

bool next_from_heap(RowScan& scan, TupleTableSlot* row) {
  TupleTableSlot* stored = scan.stored;
  if (scan.index == nullptr ? !table_scan_getnextslot(scan.heap_scan, ForwardScanDirection, stored)
                            : !index_getnext_slot(scan.index_scan, scan.direction, stored)) {
    return false;
  }
  slot_getsomeattrs(stored, scan.columns_read);
  for (const RowScan::Move& move : scan.moves) {
    row->tts_values[move.to] = stored->tts_values[move.from];
    row->tts_isnull[move.to] = stored->tts_isnull[move.from];
  }
  row->tts_tid = stored->tts_tid;
  return true;
}

TupleTableSlot* next_row(ForeignScanState* node) {
  RowScan& scan = state_of(node);
  TupleTableSlot* row = node->ss.ss_ScanTupleSlot;
  // A parent that formed a tuple in the slot may have read it back over the unused columns.
  if (TTS_SHOULDFREE(row) || scan.computing_kind != nullptr) {
    ExecStoreAllNullTuple(row);
  }
  // What a scan allocates must outlast the row.
  MemoryContext row_context = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
  if (!scan.is_positioned) {
    position(node, scan);
  }
  const bool found =
      scan.is_index_only ? next_from_index_alone(scan, row) : next_from_heap(scan, row);
  MemoryContextSwitchTo(row_context);
  if (!found) {
    return ExecClearTuple(row);
  }
  if (scan.computing_kind != nullptr) {
    enter([&] { scan.computing_kind->compute({row->tts_values, row->tts_isnull}); });
  }
  if (TTS_EMPTY(row)) {
    ExecStoreVirtualTuple(row);
  }
  node->ss.ps.ps_ExprContext->ecxt_scantuple = row;
  return ExecQual(scan.stop, node->ss.ps.ps_ExprContext) ? row : ExecClearTuple(row);
}

void end_scan(ForeignScanState* node) {
  RowScan& scan = state_of(node);
  ExecClearTuple(scan.stored);
  if (BufferIsValid(scan.visibility_page)) {
    ReleaseBuffer(scan.visibility_page);
  }
  if (scan.heap_scan != nullptr) {
    table_endscan(scan.heap_scan);
  }
  if (scan.index_scan != nullptr) {
    index_endscan(scan.index_scan);
  }
  if (scan.index != nullptr) {
    index_close(scan.index, NoLock);
  }
  table_close(scan.heap, NoLock);
}

Size shared_size(ForeignScanState* node, ParallelContext* /*context*/) {
  RowScan& scan = state_of(node);
  if (scan.index == nullptr) {
    return table_parallelscan_estimate(scan.heap, snapshot_of(node));
  }
  return shared_index_scan_size(scan.index, snapshot_of(node), scan.key_count);
}

void join_shared(ForeignScanState* node, shm_toc* /*contents*/, void* shared) {
  RowScan& scan = state_of(node);
  if (scan.index == nullptr) {
    scan.heap_scan =
        table_beginscan_parallel(scan.heap, static_cast<ParallelTableScanDesc>(shared));
  } else {
    scan.index_scan = join_index_scan(scan.heap, scan.index, scan.key_count,
                                      static_cast<ParallelIndexScanDesc>(shared));
  }
}

void begin_shared(ForeignScanState* node, ParallelContext* /*context*/, void* shared) {
  RowScan& scan = state_of(node);
  if (scan.index == nullptr) {
    table_parallelscan_initialize(scan.heap, static_cast<ParallelTableScanDesc>(shared),
                                  snapshot_of(node));
  } else {
    share_index_scan(scan.heap, scan.index, snapshot_of(node),
                     static_cast<ParallelIndexScanDesc>(shared));
  }
  join_shared(node, nullptr, shared);
}

void restart_shared(ForeignScanState* node, ParallelContext* /*context*/, void* shared) {
  RowScan& scan = state_of(node);
  if (scan.index == nullptr) {
    table_parallelscan_reinitialize(scan.heap, static_cast<ParallelTableScanDesc>(shared));
  } else {
    index_parallelrescan(scan.index_scan);
  }
}

void explain_conditions(ForeignScanState* node, const char* label, List* conditions,
                        ExplainState* output) {
  if (conditions != NIL) {
    List* context = set_deparse_context_plan(output->deparse_cxt, node->ss.ps.plan, NIL);
    auto* condition = reinterpret_cast<Node*>(make_ands_explicit(conditions));
    ExplainPropertyText(label, deparse_expression(condition, context, output->verbose, false),
                        output);
  }
}

void explain(ForeignScanState* node, ExplainState* output) {
  const RowScan& scan = state_of(node);
  if (scan.index == nullptr) {
    return;
  }
  ExplainPropertyText(scan.is_index_only ? "Index Only" : "Index",
                      psprintf("%s%s", RelationGetRelationName(scan.index),
                               scan.direction == BackwardScanDirection ? " (backward)" : ""),
                      output);
  explain_conditions(node, "Index Cond", plan_of(node)->fdw_recheck_quals, output);
  explain_conditions(node, "While", stop_conditions(plan_of(node)), output);
}

}  // namespace

void set_row_scan_callbacks(FdwRoutine& routine) {
  routine.BeginForeignScan = Shim<begin_scan>::run;
  routine.IterateForeignScan = next_row;
  routine.ReScanForeignScan = [](ForeignScanState* node) { state_of(node).is_positioned = false; };
  routine.EndForeignScan = end_scan;
  routine.ExplainForeignScan = explain;
  routine.EstimateDSMForeignScan = shared_size;
  routine.InitializeDSMForeignScan = begin_shared;
  routine.ReInitializeDSMForeignScan = restart_shared;
  routine.InitializeWorkerForeignScan = join_shared;
}

}  // namespace asof::pg
