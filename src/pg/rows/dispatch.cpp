// A wrapper has one routine for all its tables. But the planner and the executor keep a pointer to
// it for each relation, which the first callback turns to the row tables' own routine. So only the
// callbacks that can come first ask for the kind, and nothing does so for each row.
#include "pg/rows/callbacks.h"
#include "pg/rows/layout.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"
#include "parser/parsetree.h"
}

namespace asof::pg {
namespace {

FdwRoutine history_routine;
FdwRoutine row_routine;

// The functions below are C.

FdwRoutine* routine_of(Oid relid) {
  return enter([&] { return kind_of(relid); }) != nullptr ? &row_routine : &history_routine;
}

FdwRoutine* routine_of(Relation table) { return routine_of(RelationGetRelid(table)); }

void dispatch_get_rel_size(PlannerInfo* root, RelOptInfo* rel, Oid relid) {
  rel->fdwroutine = routine_of(relid);
  rel->fdwroutine->GetForeignRelSize(root, rel, relid);
}

bool dispatch_is_parallel_safe(PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* entry) {
  const auto own = routine_of(entry->relid)->IsForeignScanParallelSafe;
  return own != nullptr && own(root, rel, entry);
}

void dispatch_begin_scan(ForeignScanState* node, int flags) {
  // Only history tables have plans that scan no single relation.
  Relation table = node->ss.ss_currentRelation;
  node->fdwroutine = table != nullptr ? routine_of(table) : &history_routine;
  node->fdwroutine->BeginForeignScan(node, flags);
}

void dispatch_add_update_targets(PlannerInfo* root, Index index, RangeTblEntry* entry,
                                 Relation table) {
  if (const auto own = routine_of(table)->AddForeignUpdateTargets) {
    own(root, index, entry, table);
  }
}

List* plan_modify(PlannerInfo* root, ModifyTable* plan, Index index, int subplan) {
  const auto own = routine_of(planner_rt_fetch(index, root)->relid)->PlanForeignModify;
  return own != nullptr ? own(root, plan, index, subplan) : NIL;
}

bool plan_direct_modify(PlannerInfo* root, ModifyTable* plan, Index index, int subplan) {
  const auto own = routine_of(planner_rt_fetch(index, root)->relid)->PlanDirectModify;
  return own != nullptr && own(root, plan, index, subplan);
}

int allowed_commands(Relation table) {
  const FdwRoutine& own = *routine_of(table);
  if (own.IsForeignRelUpdatable != nullptr) {
    return own.IsForeignRelUpdatable(table);
  }
  return (1 << CMD_INSERT) | (own.ExecForeignUpdate != nullptr ? 1 << CMD_UPDATE : 0) |
         (own.ExecForeignDelete != nullptr ? 1 << CMD_DELETE : 0);
}

void dispatch_begin_modify(ModifyTableState* state, ResultRelInfo* result, List* fdw_private,
                           int subplan, int flags) {
  result->ri_FdwRoutine = routine_of(result->ri_RelationDesc);
  result->ri_FdwRoutine->BeginForeignModify(state, result, fdw_private, subplan, flags);
}

void dispatch_begin_insert(ModifyTableState* state, ResultRelInfo* result) {
  result->ri_FdwRoutine = routine_of(result->ri_RelationDesc);
  result->ri_FdwRoutine->BeginForeignInsert(state, result);
}

RowMarkType dispatch_row_mark_type(RangeTblEntry* entry, LockClauseStrength strength) {
  const auto own = routine_of(entry->relid)->GetForeignRowMarkType;
  return own != nullptr ? own(entry, strength) : ROW_MARK_COPY;
}

void refetch_row(EState* estate, ExecRowMark* mark, Datum id, TupleTableSlot* slot, bool* updated) {
  routine_of(mark->relation)->RefetchForeignRow(estate, mark, id, slot, updated);
}

bool dispatch_analyze(Relation table, AcquireSampleRowsFunc* acquire, BlockNumber* pages) {
  return routine_of(table)->AnalyzeForeignTable(table, acquire, pages);
}

void truncate_tables(List* tables, DropBehavior behavior, bool restart_sequences) {
  for (int i = 0; i < list_length(tables); ++i) {
    auto* table = static_cast<Relation>(list_nth(tables, i));
    routine_of(table)->ExecForeignTruncate(list_make1(table), behavior, restart_sequences);
  }
}

}  // namespace

void add_row_tables(FdwRoutine& routine) {
  history_routine = routine;
  row_routine.type = T_FdwRoutine;
  set_row_planner_callbacks(row_routine);
  set_row_scan_callbacks(row_routine);
  set_row_modify_callbacks(row_routine);

  routine.GetForeignRelSize = dispatch_get_rel_size;
  routine.IsForeignScanParallelSafe = dispatch_is_parallel_safe;
  routine.BeginForeignScan = dispatch_begin_scan;
  routine.AddForeignUpdateTargets = dispatch_add_update_targets;
  routine.PlanForeignModify = plan_modify;
  routine.PlanDirectModify = plan_direct_modify;
  routine.IsForeignRelUpdatable = allowed_commands;
  routine.BeginForeignModify = dispatch_begin_modify;
  routine.BeginForeignInsert = dispatch_begin_insert;
  routine.GetForeignRowMarkType = dispatch_row_mark_type;
  routine.RefetchForeignRow = refetch_row;
  routine.AnalyzeForeignTable = dispatch_analyze;
  routine.ExecForeignTruncate = truncate_tables;
  // PostgreSQL only tests that these two are set, before it asks allowed_commands().
  routine.ExecForeignUpdate = row_routine.ExecForeignUpdate;
  routine.ExecForeignDelete = row_routine.ExecForeignDelete;
}

}  // namespace asof::pg
