// A row table is planned as its heap would be. The relation borrows the heap's size, statistics and
// indexes, PostgreSQL makes its own scan paths from those, and each becomes a foreign path.
#include "pg/versions/planner.h"
#include "pg/rows/callbacks.h"
#include "pg/rows/range_starts.h"
#include "pg/rows/row_heap.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planmain.h"
#include "utils/acl.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

// A relation's fdw_private.
struct RowPlanning {
  const KindHeap* described;
  List* index_numbers;  // for the relation's indexes
  List* estimates;      // index conditions that are no more than that
};

get_relation_stats_hook_type next_statistics_hook = nullptr;

std::shared_ptr<const RowLayout> layout_of_locked(Oid relid) {
  Relation table = call([&] { return table_open(relid, NoLock); });
  std::shared_ptr<const RowLayout> layout = layout_of(table);
  call([&] { table_close(table, NoLock); });
  return layout;
}

// The next two call PostgreSQL unguarded.

void borrow_index(RelOptInfo* rel, IndexOptInfo* index, const KindIndex& described) {
  index->rel = rel;
  index->hypothetical = true;  // or estimates would read it through the foreign table
  index->amhasgetbitmap = false;
  for (int i = 0; i < index->ncolumns; ++i) {
    Var* column = castNode(Var, list_nth_node(TargetEntry, index->indextlist, i)->expr);
    index->indexkeys[i] = column->varattnosyn = column->varattno = described.columns[i] + 1;
  }
  if (described.only_where) {
    index->indpred = list_make1(makeVar(static_cast<int>(rel->relid), *described.only_where + 1,
                                        BOOLOID, -1, InvalidOid, 0));
  }
  rel->indexlist = lappend(rel->indexlist, index);
}

void use_range_starts(PlannerInfo* root, RowPlanning& planning, IndexOptInfo* index,
                      const KindIndex& described) {
  if (List* estimates = bound_ends_by_starts(root, index, described)) {
    planning.estimates = list_concat(planning.estimates, estimates);
    const double share =
        clauselist_selectivity(root, index->indrestrictinfo, 0, JOIN_INNER, nullptr);
    index->rel->rows = clamp_row_est(index->rel->tuples * share);
  }
}

void get_rel_size(PlannerInfo* root, RelOptInfo* rel, Oid relid) {
  const std::shared_ptr<const RowLayout> layout = layout_of_locked(relid);
  const HeapLayout& rows = layout->heaps[0];
  RelOptInfo* heap = call([&] {
    RelOptInfo* made = makeNode(RelOptInfo);
    made->reloptkind = RELOPT_OTHER_MEMBER_REL;
    made->relid = rel->relid;
    get_relation_info(root, rows.heap, false, made);
    return made;
  });
  rel->pages = heap->pages;
  rel->tuples = heap->tuples;
  rel->allvisfrac = heap->allvisfrac;
  rel->reltablespace = heap->reltablespace;
  RowPlanning& planning = *make_in<RowPlanning>(CurrentMemoryContext);
  rel->fdw_private = &planning;
  planning.described = &layout->kind->description.heaps[0];
  for (IndexOptInfo* index : pointers_in<IndexOptInfo>(heap->indexlist)) {
    const auto number = std::ranges::find(rows.indexes, index->indexoid) - rows.indexes.begin();
    if (number < std::ssize(rows.indexes)) {
      call([&] {
        borrow_index(rel, index, planning.described->indexes[number]);
        planning.index_numbers = lappend_int(planning.index_numbers, static_cast<int>(number));
      });
    }
  }
  call([&] {
    // A cached plan is made again when the heap is analyzed.
    root->glob->relationOids = lappend_oid(root->glob->relationOids, rows.heap);
    check_index_predicates(root, rel);
    set_baserel_size_estimates(root, rel);
    for (int i = 0; i < list_length(rel->indexlist); ++i) {
      use_range_starts(root, planning, list_nth_node(IndexOptInfo, rel->indexlist, i),
                       planning.described->indexes[list_nth_int(planning.index_numbers, i)]);
    }
  });
}

// The functions from here to get_plan() are C.

void make_paths_foreign(PlannerInfo* root, RelOptInfo* rel, List* paths) {
  for (int i = 0; i < list_length(paths); ++i) {
    auto* native = static_cast<Path*>(list_nth(paths, i));
    ForeignPath* path =
        new_foreign_path(root, rel, native->rows, native->startup_cost, native->total_cost,
                         native->pathkeys, PATH_REQ_OUTER(native), list_make1(native));
    inherit_disabled_nodes(path->path, *native);
    path->path.parallel_aware = native->parallel_aware;
    path->path.parallel_workers = native->parallel_workers;
    list_nth_cell(paths, i)->ptr_value = path;
  }
}

void get_paths(PlannerInfo* root, RelOptInfo* rel, Oid /*relid*/) {
  add_path(rel, create_seqscan_path(root, rel, rel->lateral_relids, 0));
  if (rel->consider_parallel && rel->lateral_relids == nullptr) {
    const int workers =
        compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);
    if (workers > 0) {
      add_partial_path(rel, create_seqscan_path(root, rel, nullptr, workers));
    }
  }
  create_index_paths(root, rel);
  make_paths_foreign(root, rel, rel->pathlist);
  make_paths_foreign(root, rel, rel->partial_pathlist);
}

// The condition as ExecIndexBuildScanKeys() wants it, with index columns on the left.
Node* on_index_columns(const IndexClause& matched, const Expr* condition) {
  const auto index_column = [](const void* column, int number) {
    const auto* node = static_cast<const Node*>(column);
    return makeVar(INDEX_VAR, static_cast<AttrNumber>(number + 1), exprType(node), -1,
                   exprCollation(node), 0);
  };
  auto* copy = static_cast<Node*>(copyObjectImpl(condition));
  if (IsA(copy, NullTest)) {
    Expr*& tested = castNode(NullTest, copy)->arg;
    tested = &index_column(tested, matched.indexcol)->xpr;
  } else if (IsA(copy, RowCompareExpr)) {
    List* columns = castNode(RowCompareExpr, copy)->largs;
    for (int i = 0; i < list_length(columns); ++i) {
      list_nth_cell(columns, i)->ptr_value =
          index_column(list_nth(columns, i), list_nth_int(matched.indexcols, i));
    }
  } else {
    List* operands =
        IsA(copy, OpExpr) ? castNode(OpExpr, copy)->args : castNode(ScalarArrayOpExpr, copy)->args;
    linitial(operands) = index_column(linitial(operands), matched.indexcol);
  }
  return copy;
}

int index_number(RelOptInfo* rel, const IndexPath* path) {
  for (int i = 0; path != nullptr && i < list_length(rel->indexlist); ++i) {
    if (list_nth(rel->indexlist, i) == path->indexinfo) {
      return list_nth_int(static_cast<RowPlanning*>(rel->fdw_private)->index_numbers, i);
    }
  }
  return kNoIndex;
}

// The planner counts on such a clause being dropped: the index may not hold its column.
bool is_implied_by_predicate(const IndexPath* path, const RestrictInfo* clause) {
  return path != nullptr && list_member_ptr(path->path.parent->baserestrictinfo, clause) &&
         !list_member_ptr(path->indexinfo->indrestrictinfo, clause);
}

List* describe_scan(RelOptInfo* rel, const IndexPath* path, int key_count, List* filter) {
  List* fields = list_make4_int(
      index_number(rel, path), path != nullptr && path->indexscandir == BackwardScanDirection,
      path != nullptr && path->path.pathtype == T_IndexOnlyScan, key_count);
  Bitmapset* used = nullptr;
  pull_varattnos(reinterpret_cast<Node*>(rel->reltarget->exprs), rel->relid, &used);
  pull_varattnos(reinterpret_cast<Node*>(filter), rel->relid, &used);
  const bool whole_row = bms_is_member(-FirstLowInvalidHeapAttributeNumber, used);
  for (int attnum = 1; attnum <= rel->max_attr; ++attnum) {
    if (whole_row || bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used)) {
      fields = lappend_int(fields, attnum - 1);
    }
  }
  return fields;
}

ForeignScan* get_plan(PlannerInfo* root, RelOptInfo* rel, Oid /*relid*/, ForeignPath* path,
                      List* targets, List* clauses, Plan* outer_plan) {
  const RowPlanning& planning = *static_cast<RowPlanning*>(rel->fdw_private);
  void* native = linitial(path->fdw_private);
  const IndexPath* index_path = IsA(native, IndexPath) ? castNode(IndexPath, native) : nullptr;
  List* matches = index_path != nullptr ? index_path->indexclauses : NIL;
  List* conditions = NIL;
  List* keys = NIL;
  List* stops = NIL;
  for (int i = 0; i < list_length(matches); ++i) {
    const IndexClause& matched = *list_nth_node(IndexClause, matches, i);
    if (list_member_ptr(planning.estimates, matched.rinfo)) {
      const KindIndex& described = planning.described->indexes[index_number(rel, index_path)];
      Expr* stop = stop_condition(root, index_path, described, matched.rinfo);
      stops = stop != nullptr ? lappend(stops, stop) : stops;
      continue;
    }
    for (int j = 0; j < list_length(matched.indexquals); ++j) {
      Expr* condition = list_nth_node(RestrictInfo, matched.indexquals, j)->clause;
      conditions = lappend(conditions, condition);
      keys = lappend(keys, on_index_columns(matched, condition));
    }
  }
  List* filter = NIL;
  for (int i = 0; i < list_length(clauses); ++i) {
    RestrictInfo* clause = list_nth_node(RestrictInfo, clauses, i);
    if (!clause->pseudoconstant && !is_redundant_with_indexclauses(clause, matches) &&
        !is_implied_by_predicate(index_path, clause)) {
      filter = lappend(filter, clause->clause);
    }
  }
  List* fields = describe_scan(rel, index_path, list_length(keys), filter);
  return make_foreignscan(targets, filter, rel->relid, list_concat(keys, stops), fields, NIL,
                          conditions, outer_plan);
}

// A kind may compute its columns from what only the leader knows.
bool is_parallel_safe(PlannerInfo* /*root*/, RelOptInfo* /*rel*/, RangeTblEntry* entry) {
  return !kind_of(entry->relid)->computes();
}

bool supply_statistics(PlannerInfo* root, RangeTblEntry* entry, AttrNumber column,
                       VariableStatData* data) {
  if (entry->relkind != RELKIND_FOREIGN_TABLE || entry->inh || column <= 0 ||
      kind_of(entry->relid) == nullptr) {
    return next_statistics_hook != nullptr &&
           call([&] { return next_statistics_hook(root, entry, column, data); });
  }
  const std::shared_ptr<const RowLayout> layout = layout_of_locked(entry->relid);
  const HeapLayout& rows = layout->heaps[0];
  call([&] {
    data->statsTuple =
        SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(rows.heap),
                        Int16GetDatum(rows.attnums[column - 1]), BoolGetDatum(false));
    data->freefunc = ReleaseSysCache;
    data->acl_ok = entry->securityQuals == NIL &&
                   pg_class_aclcheck(entry->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
  });
  return true;
}

// It is C. The statistics are the heap's, so the sample is empty.
int count_rows(Relation table, int /*log_level*/, HeapTuple* /*sample*/, int /*wanted*/,
               double* live_rows, double* dead_rows) {
  Relation heap = table_open(enter([&] { return layout_of(table)->heaps[0].heap; }), NoLock);
  *live_rows = std::max(heap->rd_rel->reltuples, 0.0F);
  *dead_rows = 0;
  table_close(heap, NoLock);
  return 0;
}

bool analyze(Relation table, AcquireSampleRowsFunc* acquire, BlockNumber* pages) {
  const Oid heap = layout_of(table)->heaps[0].heap;
  // For a parent this is also called in the midst of an analysis, and those cannot nest.
  if (!table->rd_rel->relhassubclass) {
    call([&] {
      VacuumParams parameters{};
      parameters.options = VACOPT_ANALYZE;
      parameters.log_min_duration = -1;
      analyze_rel(heap, nullptr, &parameters, NIL, true, nullptr);
      CommandCounterIncrement();
    });
  }
  *acquire = count_rows;
  *pages = 1;
  return true;
}

}  // namespace

void set_row_planner_callbacks(FdwRoutine& routine) {
  routine.GetForeignRelSize = Shim<get_rel_size>::run;
  routine.GetForeignPaths = get_paths;
  routine.GetForeignPlan = get_plan;
  routine.IsForeignScanParallelSafe = Shim<is_parallel_safe>::run;
  routine.AnalyzeForeignTable = Shim<analyze>::run;
}

void install_row_statistics_hook() {
  next_statistics_hook = std::exchange(get_relation_stats_hook, Shim<supply_statistics>::run);
}

}  // namespace asof::pg
