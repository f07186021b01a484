#include "pg/versions/planner.h"
#include "pg/fdw/callbacks.h"
#include "pg/fdw/change_target.h"
#include "pg/fdw/horizon_checks.h"
#include "pg/fdw/named_columns.h"
#include "pg/fdw/planning.h"
#include "pg/fdw/scan_plan.h"
#include "pg/index/table_index.h"
#include "pg/schema/lists.h"
#include "pg/storage/log_reader.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// Smaller scans, and those under a LIMIT, keep stored order unasked, so that what people see in
// psql and in tests does not depend on when segments were merged.
constexpr double kFewestUnorderedRows = 2000;
// Each set of outer relations makes a path, so their unions are not all tried.
constexpr size_t kMaxParameterizations = 16;

// A function plans under its caller's snapshot, which must pass over each of the function's writes.
Snapshot planning_snapshot() {
  if (!ActiveSnapshotSet()) {
    return present_snapshot();
  }
  return GetActiveSnapshot()->curcid == GetCurrentCommandId(false) || IsInParallelMode()
             ? GetActiveSnapshot()
             : call([] { return GetTransactionSnapshot(); });
}

void get_rel_size(PlannerInfo* root, RelOptInfo* rel, Oid relid) {
  const TableContext context(relid);
  Relation relation = call([&] { return table_open(relid, NoLock); });
  std::shared_ptr<Table> table = open_table(relation);
  Bitmapset* columns = add_columns_of(rel->reltarget->exprs, rel->relid, nullptr);
  if (is_change_target(root, rel)) {
    columns = columns_for_change(root, rel, relation, columns);
  }
  call([&] { table_close(relation, NoLock); });
  std::shared_ptr<const LogState> log =
      read_log_cached(*table, planning_snapshot(), LogPurpose::kPeek);

  Planning& planning =
      *make_in<Planning>(CurrentMemoryContext, std::move(table), std::move(log), root, rel);
  rel->fdw_private = &planning;
  rel->tuples = planning.estimator.stored_rows();
  planning.estimate = planning.estimator.estimate(planning.pushdown, rel->baserestrictinfo);
  rel->rows = planning.estimate.rows;
  planning.output_columns = columns;

  // PostgreSQL guesses one row in a thousand for any @> join, where this is one for each key.
  for (RestrictInfo* clause : pointers_in<RestrictInfo>(rel->joininfo)) {
    const std::optional<Condition> condition =
        match_condition(planning.table->definition, root, rel, clause);
    if (condition && condition->column == Condition::kValid) {
      clause->norm_selec = clause->outer_selec = planning.estimator.as_of_selectivity();
    }
  }
}

constexpr int kNoIndex = -1;

void add_scan_path(PlannerInfo* root, RelOptInfo* rel, const ScanEstimate& estimate, List* pathkeys,
                   Relids outer, Ordering ordering, int index = kNoIndex) {
  call([&] {
    ForeignPath* path =
        new_foreign_path(root, rel, estimate.rows, estimate.startup_cost, estimate.total_cost,
                         pathkeys, outer, list_make2_int(ordering.encode(), index));
    add_path(rel, &path->path);
  });
}

// One for each index that the clauses can search. They leave `rows`, whichever way is taken.
void add_index_paths(PlannerInfo* root, RelOptInfo* rel, const List* clauses, double rows,
                     List* pathkeys, Relids outer) {
  const Planning& planning = planning_of(rel);
  const Definition& definition = planning.table->definition;
  for (size_t i = 0; i < definition.indexes.size(); ++i) {
    const Pushdown pushdown(definition, root, rel, clauses, definition.indexes[i].get());
    if (!pushdown.searches_index()) {
      continue;
    }
    ScanEstimate estimate = planning.estimator.estimate(pushdown, clauses);
    estimate.rows = rows;
    OrderingMatch match = match_ordering(definition, rel, pushdown, pathkeys);
    if (match.ordering.keys_backward && !pushdown.as_of) {
      match = {};
    }
    List* given = call([&] { return list_truncate(list_copy(pathkeys), match.pathkeys); });
    add_scan_path(root, rel, estimate, given, outer, match.ordering, static_cast<int>(i));
  }
}

// For processes that share out the keys. Each takes its slices in rising order.
void add_parallel_path(PlannerInfo* root, RelOptInfo* rel, List* pathkeys, Ordering ordering) {
  const Planning& planning = planning_of(rel);
  if (!rel->consider_parallel || rel->lateral_relids != nullptr || planning.pushdown.exact_keys ||
      ordering.keys_backward) {
    return;
  }
  // As many as for a heap that takes as long to read, with 100 rows to a page.
  const ScanEstimate& whole = planning.estimate;
  const Cost work = whole.total_cost - whole.startup_cost;
  const double pages = work / (seq_page_cost + 100 * cpu_tuple_cost);
  call([&] {
    const int workers = compute_parallel_worker(rel, pages, -1, max_parallel_workers_per_gather);
    if (workers == 0) {
      return;
    }
    // PostgreSQL's own guess at the leader's part.
    const double processes =
        workers + (parallel_leader_participation ? std::max(1 - 0.3 * workers, 0.0) : 0);
    ForeignPath* path =
        new_foreign_path(root, rel, clamp_row_est(whole.rows / processes), whole.startup_cost,
                         whole.startup_cost + work / processes, pathkeys, nullptr,
                         list_make2_int(ordering.encode(), kNoIndex));
    path->path.parallel_aware = true;
    path->path.parallel_workers = workers;
    add_partial_path(rel, &path->path);
  });
}

void add_ordered_path(PlannerInfo* root, RelOptInfo* rel, List* pathkeys) {
  const Planning& planning = planning_of(rel);
  OrderingMatch match =
      match_ordering(planning.table->definition, rel, planning.pushdown, pathkeys);
  const double rows = is_change_target(root, rel) ? rel->tuples : planning.estimate.scanned;
  match.ordering.any =
      match.pathkeys == 0 && root->tuple_fraction <= 0 && rows >= kFewestUnorderedRows;
  List* given = call([&] { return list_truncate(list_copy(pathkeys), match.pathkeys); });
  add_scan_path(root, rel, planning.estimate, given, rel->lateral_relids, match.ordering);
  add_parallel_path(root, rel, given, match.ordering);
  add_index_paths(root, rel, rel->baserestrictinfo, planning.estimate.rows, pathkeys,
                  rel->lateral_relids);
}

// Ascending order on the key columns that joins compare, for a merge join.
List* join_pathkeys(PlannerInfo* root, RelOptInfo* rel) {
  List* pathkeys = NIL;
  for (const AttrNumber column : planning_of(rel).table->definition.key_columns) {
    const auto is_column = [&](const EquivalenceMember* member) {
      return column_of(rel, member->em_expr) == column;
    };
    const std::vector<EquivalenceClass*> classes = pointers_in<EquivalenceClass>(root->eq_classes);
    const auto found = std::ranges::find_if(classes, [&](const EquivalenceClass* equal) {
      return equal->ec_merged == nullptr && !equal->ec_has_const &&
             std::ranges::any_of(pointers_in<EquivalenceMember>(equal->ec_members), is_column);
    });
    if (found == classes.end()) {
      break;
    }
    pathkeys =
        call([&] { return list_append_unique_ptr(pathkeys, ascending_pathkey(root, *found)); });
  }
  return call([&] { return truncate_useless_pathkeys(root, rel, pathkeys); });
}

// The join clauses that a scan could take its operands from.
List* movable_clauses(PlannerInfo* root, RelOptInfo* rel) {
  const Definition& definition = planning_of(rel).table->definition;
  std::vector<AttrNumber> columns = definition.key_columns;
  columns.insert(columns.end(), {definition.checkpoint_column, definition.version_column});
  for (const std::shared_ptr<const TableIndex>& index : definition.indexes) {
    std::ranges::copy_if(index->attnums(), std::back_inserter(columns), [&](AttrNumber column) {
      return std::ranges::count(columns, column) == 0;
    });
  }
  const auto is_column = [](PlannerInfo* /*root*/, RelOptInfo* scanned, EquivalenceClass* /*all*/,
                            EquivalenceMember* member, void* column) {
    return column_of(scanned, member->em_expr) == *static_cast<AttrNumber*>(column);
  };
  return call([&] {
    List* clauses = NIL;
    for (int i = 0; i < list_length(rel->joininfo); ++i) {
      RestrictInfo* clause = list_nth_node(RestrictInfo, rel->joininfo, i);
      clauses = join_clause_is_movable_to(clause, rel) ? lappend(clauses, clause) : clauses;
    }
    for (AttrNumber& column : columns) {
      if (rel->has_eclass_joins && column != InvalidAttrNumber) {
        clauses =
            list_concat(clauses, generate_implied_equalities_for_column(
                                     root, rel, is_column, &column, rel->lateral_referencers));
      }
    }
    return clauses;
  });
}

std::vector<Relids> useful_parameterizations(PlannerInfo* root, RelOptInfo* rel) {
  std::vector<Relids> outers;
  const auto add = [&](Relids outer) {
    if (!bms_is_empty(outer) && outers.size() < kMaxParameterizations &&
        std::ranges::none_of(outers, [&](Relids other) { return bms_equal(outer, other); })) {
      outers.push_back(outer);
    }
  };
  for (RestrictInfo* clause : pointers_in<RestrictInfo>(movable_clauses(root, rel))) {
    if (!match_condition(planning_of(rel).table->definition, root, rel, clause)) {
      continue;
    }
    Relids outer = call([&] {
      return bms_del_member(bms_union(clause->clause_relids, rel->lateral_relids),
                            static_cast<int>(rel->relid));
    });
    const size_t earlier = outers.size();
    add(outer);
    for (size_t i = 0; i < earlier; ++i) {
      add(call([&] { return bms_union(outers[i], outer); }));
    }
  }
  return outers;
}

void get_paths(PlannerInfo* root, RelOptInfo* rel, Oid /*relid*/) {
  const Planning& planning = planning_of(rel);
  add_ordered_path(root, rel, root->query_pathkeys);
  if (rel->joininfo == NIL && !rel->has_eclass_joins) {
    return;
  }
  if (List* pathkeys = join_pathkeys(root, rel); pathkeys != NIL) {
    add_ordered_path(root, rel, pathkeys);
  }
  for (Relids outer : useful_parameterizations(root, rel)) {
    const List* clauses = call([&] {
      return list_concat_copy(rel->baserestrictinfo,
                              get_baserel_parampathinfo(root, rel, outer)->ppi_clauses);
    });
    const Pushdown pushdown(planning.table->definition, root, rel, clauses);
    const ScanEstimate estimate = planning.estimator.estimate(pushdown, clauses);
    add_scan_path(root, rel, estimate, NIL, outer, {});
    add_index_paths(root, rel, clauses, estimate.rows, NIL, outer);
  }
}

// The planner asks for every column that a join clause names, also where the scan answers the
// clause. For `valid` that would double the cost of an as-of join.
bool is_valid_used_above(PlannerInfo* root, RelOptInfo* rel, const Pushdown& pushdown,
                         AttrNumber valid) {
  if (rel->reloptkind != RELOPT_BASEREL || root->placeholder_list != NIL ||
      rel->lateral_referencers != nullptr ||
      bms_is_member(0, rel->attr_needed[valid - rel->min_attr]) ||
      !bms_is_empty(rel->attr_needed[InvalidAttrNumber - rel->min_attr])) {
    return true;
  }
  Bitmapset* used = nullptr;
  for (const RestrictInfo* clause : pointers_in<RestrictInfo>(rel->joininfo)) {
    used = pushdown.answers(clause) ? used : add_columns_of(clause->clause, rel->relid, used);
  }
  for (const EquivalenceClass* equal : pointers_in<EquivalenceClass>(root->eq_classes)) {
    for (const EquivalenceMember* member : pointers_in<EquivalenceMember>(equal->ec_members)) {
      used = add_columns_of(member->em_expr, rel->relid, used);
    }
  }
  return has_column(used, valid);
}

// Whether to test the filter inside the scan: it must rule out most rows, be harmless to run twice
// and ahead of time, and name only stored columns.
bool suits_early_filter(PlannerInfo* root, RelOptInfo* rel, const Definition& definition,
                        List* filter, const Bitmapset* columns) {
  constexpr Selectivity kMostRowsPassed = 0.25;
  auto* all = reinterpret_cast<Node*>(filter);
  return bms_next_member(columns, -1) > column_bit(InvalidAttrNumber) &&
         !has_column(columns, definition.valid_column) && call([&] {
           return !contain_volatile_functions(all) && !contain_subplans(all) &&
                  clauselist_selectivity(root, filter, static_cast<int>(rel->relid), JOIN_INNER,
                                         nullptr) <= kMostRowsPassed;
         });
}

ForeignScan* get_plan(PlannerInfo* root, RelOptInfo* rel, Oid /*relid*/, ForeignPath* path,
                      List* targets, List* clauses, Plan* outer_plan) {
  const Planning& planning = planning_of(rel);
  const Definition& definition = planning.table->definition;
  const int number = lsecond_int(path->fdw_private);
  const TableIndex* index = number != kNoIndex ? definition.indexes[number].get() : nullptr;
  const Pushdown pushdown = path->path.param_info == nullptr && index == nullptr
                                ? planning.pushdown
                                : Pushdown(definition, root, rel, clauses, index);
  // After a concurrent update of a joined table, the row is tested again without a scan.
  const bool may_recheck = root->rowMarks != NIL;
  List* filter = NIL;
  List* recheck = NIL;
  List* operands = NIL;
  for (const RestrictInfo* clause : pointers_in<RestrictInfo>(clauses)) {
    const bool answered = pushdown.answers(clause);
    if (!clause->pseudoconstant && (!answered || may_recheck)) {
      List*& list = answered ? recheck : filter;
      list = call([&] { return lappend(list, clause->clause); });
    }
  }
  for (const Condition& condition : pushdown.conditions) {
    operands = call([&] { return lappend(operands, condition.operand); });
  }

  ScanPlan plan{pushdown.conditions,
                Ordering::decode(linitial_int(path->fdw_private)),
                {},
                first_batch_size(root),
                is_change_target(root, rel)};
  plan.last_rows_only = planning.last_rows_only;
  if (index != nullptr) {
    plan.indexed = index->attnums();
  }
  const auto is_searched = [&](AttrNumber column) {
    return std::ranges::any_of(pushdown.conditions, [&](const Condition& condition) {
      return condition.column == Condition::kIndexed && plan.indexed[condition.part] == column;
    });
  };
  const Bitmapset* filtered = add_columns_of(filter, rel->relid, nullptr);
  // Such a scan runs to its end, so every row would be tested anyway.
  const bool tests_early = plan.ordering.any && !(pushdown.as_of && pushdown.exact_keys) &&
                           suits_early_filter(root, rel, definition, filter, filtered);
  for (AttrNumber column = 1; column <= rel->max_attr; ++column) {
    if (tests_early && has_column(filtered, column)) {
      plan.tested_early.push_back(column);
    }
    if (has_column(filtered, column) || is_searched(column) ||
        (has_column(planning.output_columns, column) &&
         (column != definition.valid_column || is_valid_used_above(root, rel, pushdown, column)))) {
      plan.columns.push_back(column);
    }
  }
  List* encoded = plan.encode();
  const List* checks = horizon_checks_of(definition, root, rel);
  return call([&] {
    return make_foreignscan(targets, filter, rel->relid, list_concat(operands, checks), encoded,
                            NIL, recheck, outer_plan);
  });
}

}  // namespace

bool is_history_scan(const RelOptInfo* rel) {
  return rel->fdwroutine != nullptr && rel->fdw_private != nullptr &&
         rel->fdwroutine->GetForeignRelSize == Shim<get_rel_size>::run;
}

void set_planner_callbacks(FdwRoutine& routine) {
  routine.GetForeignRelSize = Shim<get_rel_size>::run;
  routine.IsForeignScanParallelSafe = [](PlannerInfo*, RelOptInfo*, RangeTblEntry*) {
    return true;
  };
  routine.GetForeignPaths = Shim<get_paths>::run;
  routine.GetForeignPlan = Shim<get_plan>::run;
}

}  // namespace asof::pg
