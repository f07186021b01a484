#include "pg/fdw/horizon_checks.h"
#include "pg/fdw/planning.h"
#include "pg/join/join_plan.h"
#include "pg/join/lateral.h"
#include "pg/schema/lists.h"
#include "pg/versions/planner.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
}

namespace asof::pg {
namespace {

// This much start-up cost leaves small joins and LIMIT to the nested loop.
constexpr double kStartupLookups = 128;
// Fewer outer rows seldom share a block, and people expect them to keep their order.
constexpr double kFewestSweptRows = 10000;

set_join_pathlist_hook_type next_join_hook = nullptr;

// A path's custom_private, which only this file reads. The lists hold expressions.
struct JoinChoice {
  RelOptInfo* inner;
  JoinType type;
  std::vector<Condition> conditions;
  std::optional<FirstRowQuery> lateral = std::nullopt;  // what `inner` is, if it is a sub-query
  List* match_filter = NIL;
  List* result_filter = NIL;
  List* outputs = NIL;

  const Table& table() const { return *planning_of(lateral ? lateral->table : inner).table; }
  // Not positive unless this column of `inner` is simply one of the table's.
  AttrNumber table_column(const Var* variable) const {
    return lateral ? lateral->table_column(variable->varattno) : variable->varattno;
  }
};

List* append(List* list, void* item) {
  return call([&] { return lappend(list, item); });
}

List* variables_in(List* expressions) {
  return call([&] { return pull_var_clause(reinterpret_cast<Node*>(expressions), 0); });
}

bool is_column_of(const Var* variable, const RelOptInfo* rel) {
  return static_cast<Index>(variable->varno) == rel->relid;
}

bool choose_as_of(PlannerInfo* root, const List* clauses, JoinChoice& choice) {
  const Pushdown pushdown(planning_of(choice.inner).table->definition, root, choice.inner, clauses);
  std::ranges::copy_if(
      pushdown.conditions, std::back_inserter(choice.conditions), [](const Condition& condition) {
        return condition.column == Condition::kKey || condition.column == Condition::kValid;
      });
  return pushdown.exact_keys && pushdown.as_of &&
         std::ranges::count(choice.conditions, Condition::kAny, &Condition::op) == 0;
}

std::optional<JoinChoice> choose(PlannerInfo* root, RelOptInfo* join, RelOptInfo* inner,
                                 JoinType type, const List* join_clauses) {
  JoinChoice choice{inner, type, {}};
  List* deciding = NIL;
  for (const List* clauses : {static_cast<const List*>(inner->baserestrictinfo), join_clauses}) {
    for (RestrictInfo* clause : pointers_in<RestrictInfo>(clauses)) {
      if (clause->pseudoconstant) {
        return std::nullopt;  // the planner would have to gate this node, and does not
      }
      if (clauses == join_clauses && IS_OUTER_JOIN(type) &&
          RINFO_IS_PUSHED_DOWN(clause, join->relids)) {
        choice.result_filter = append(choice.result_filter, clause->clause);
      } else {
        deciding = append(deciding, clause);
      }
    }
  }

  if (inner->rtekind == RTE_SUBQUERY) {
    choice.lateral = match_first_row_query(inner);
    if (!choice.lateral) {
      return std::nullopt;
    }
    choice.conditions = choice.lateral->conditions;
  } else if (!choose_as_of(root, deciding, choice)) {
    return std::nullopt;
  }
  for (RestrictInfo* clause : pointers_in<RestrictInfo>(deciding)) {
    if (std::ranges::count(choice.conditions, clause, &Condition::clause) == 0) {
      choice.match_filter = append(choice.match_filter, clause->clause);
    }
  }
  choice.outputs = variables_in(join->reltarget->exprs);
  call([&] {
    List* spellings = list_copy(choice.outputs);
    choice.match_filter = spelled_as(choice.match_filter, spellings);
    choice.result_filter = spelled_as(choice.result_filter, spellings);
    for (Condition& condition : choice.conditions) {
      condition.operand = spelled_as(condition.operand, spellings);
    }
  });

  // Only plain columns: no whole rows, and no system columns.
  for (List* expressions : {choice.outputs, choice.match_filter, choice.result_filter}) {
    for (const Var* variable : pointers_in<Var>(variables_in(expressions))) {
      if (is_column_of(variable, inner) && choice.table_column(variable) <= 0) {
        return std::nullopt;
      }
    }
  }
  return choice;
}

int place_in(const List* targets, const Var* variable) {
  for (const TargetEntry* target : pointers_in<TargetEntry>(targets)) {
    const auto* other = reinterpret_cast<const Var*>(target->expr);
    if (IsA(other, Var) && other->varno == variable->varno &&
        other->varattno == variable->varattno) {
      return target->resno;
    }
  }
  throw SqlError(ERRCODE_INTERNAL_ERROR, "a join's outer plan lacks a column");
}

bool sweeps(const PlannerInfo* root, const CustomPath& join) {
  return join.path.pathkeys == NIL && root->tuple_fraction <= 0 &&
         static_cast<Path*>(linitial(join.custom_paths))->rows >= kFewestSweptRows;
}

Plan* make_plan(PlannerInfo* root, RelOptInfo* /*join*/, CustomPath* path, List* targets,
                List* /*clauses*/, List* outer_plans) {
  const JoinChoice& choice = *static_cast<const JoinChoice*>(linitial(path->custom_private));
  List* operands = NIL;
  for (const Condition& condition : choice.conditions) {
    operands = append(operands, condition.operand);
  }
  List* scanned = NIL;
  const auto scan_columns_of = [&](List* expressions) {
    scanned = call([&, variables = variables_in(expressions)] {
      return add_to_flat_tlist(scanned, variables);
    });
  };
  std::ranges::for_each(std::array{choice.outputs, choice.match_filter, choice.result_filter},
                        scan_columns_of);
  JoinPlan plan{choice.table().relid, choice.type,        {}, {},
                list_length(scanned), sweeps(root, *path)};
  scan_columns_of(operands);

  plan.lookup.conditions = choice.conditions;
  plan.lookup.first_batch = first_batch_size(root);
  for (const TargetEntry* target : pointers_in<TargetEntry>(scanned)) {
    const Var* variable = castNode(Var, target->expr);
    if (is_column_of(variable, choice.inner)) {
      plan.lookup.columns.push_back(choice.table_column(variable));
      plan.sources.push_back(-choice.table_column(variable));
    } else {
      plan.sources.push_back(
          place_in(static_cast<Plan*>(linitial(outer_plans))->targetlist, variable));
    }
  }
  std::ranges::sort(plan.lookup.columns);

  List* checks = NIL;
  if (choice.lateral) {
    plan.lookup.ordering = choice.lateral->ordering;
    leave_out_of_plan(choice.inner);
  } else {
    checks = horizon_checks_of(choice.table().definition, root, choice.inner);
  }
  List* encoded = plan.encode();
  return call([&] {
    CustomScan* scan = makeNode(CustomScan);
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = choice.result_filter;
    scan->flags = path->flags;
    scan->custom_plans = outer_plans;
    scan->custom_exprs = list_make3(operands, choice.match_filter, checks);
    scan->custom_private = encoded;
    scan->custom_scan_tlist = scanned;
    scan->methods = &kJoinScanMethods;
    return &scan->scan.plan;
  });
}

const CustomPathMethods kPathMethods{"AsofJoin", Shim<make_plan>::run, nullptr};

// Calls PostgreSQL unguarded. `share` is that of the outer rows which one process joins.
Path* join_path(PlannerInfo* root, RelOptInfo* join, Path* outer, JoinChoice* choice,
                double share) {
  QualCost filters{};
  cost_qual_eval(&filters, list_concat_copy(choice->match_filter, choice->result_filter), root);
  const QualCost& target = join->reltarget->cost;
  // A sub-query costs the nested loop more than that even for one row.
  const Cost startup = (choice->lateral ? 0 : kStartupLookups * batched_lookup_cost()) +
                       filters.startup + target.startup;

  CustomPath* custom = makeNode(CustomPath);
  Path& path = custom->path;
  path.pathtype = T_CustomScan;
  path.parent = join;
  path.pathtarget = join->reltarget;
  path.rows = clamp_row_est(join->rows * share);
  path.parallel_safe = join->consider_parallel && outer->parallel_safe;
  path.parallel_workers = outer->parallel_workers;
  path.startup_cost = outer->startup_cost + startup;
  path.total_cost = outer->total_cost + startup +
                    outer->rows * (batched_lookup_cost() + filters.per_tuple) +
                    path.rows * (cpu_tuple_cost + target.per_tuple);
  inherit_disabled_nodes(path, *outer);
  path.pathkeys = build_join_pathkeys(root, join, choice->type, outer->pathkeys);
  custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
  custom->custom_paths = list_make1(outer);
  custom->custom_private = list_make1(choice);
  custom->methods = &kPathMethods;
  return &path;
}

void add_join_paths(PlannerInfo* root, RelOptInfo* join, RelOptInfo* outer, RelOptInfo* inner,
                    JoinType type, JoinPathExtraData* extra) {
  if (next_join_hook != nullptr) {
    call([&] { next_join_hook(root, join, outer, inner, type, extra); });
  }
  // The nested loop takes whatever needs rechecking, parameters or placeholders.
  if (!enable_batch_join || !enable_nestloop || inner->reloptkind != RELOPT_BASEREL ||
      root->rowMarks != NIL || root->placeholder_list != NIL || join->lateral_relids != nullptr ||
      (inner->lateral_relids != nullptr ? inner->rtekind != RTE_SUBQUERY
                                        : !is_history_scan(inner)) ||
      (type != JOIN_INNER && type != JOIN_LEFT && type != JOIN_SEMI && type != JOIN_ANTI)) {
    return;
  }
  std::optional<JoinChoice> choice = choose(root, join, inner, type, extra->restrictlist);
  if (!choice) {
    return;
  }
  auto* kept = make_in<JoinChoice>(CurrentMemoryContext, std::move(*choice));
  for (Path* path : pointers_in<Path>(outer->pathlist)) {
    if (path->param_info == nullptr) {
      call([&] { add_path(join, join_path(root, join, path, kept, 1)); });
    }
  }
  if (join->consider_parallel && outer->partial_pathlist != NIL) {
    auto* part = static_cast<Path*>(linitial(outer->partial_pathlist));
    call([&] {
      add_partial_path(join, join_path(root, join, part, kept, part->rows / outer->rows));
    });
  }
}

}  // namespace

void install_batch_join() {
  RegisterCustomScanMethods(&kJoinScanMethods);
  next_join_hook = std::exchange(set_join_pathlist_hook, Shim<add_join_paths>::run);
}

List* JoinPlan::encode() const {
  List* scan = lookup.encode();
  return call([&] {
    List* numbers = list_make4_int(static_cast<int>(relid), type, kept, sweeps ? 1 : 0);
    for (const int source : sources) {
      numbers = lappend_int(numbers, source);
    }
    return list_make2(numbers, scan);
  });
}

JoinPlan JoinPlan::decode(const List* encoded) {
  const auto* numbers = static_cast<const List*>(linitial(encoded));
  JoinPlan plan{static_cast<Oid>(linitial_int(numbers)),
                static_cast<JoinType>(lsecond_int(numbers)),
                ScanPlan::decode(static_cast<const List*>(lsecond(encoded))),
                {},
                lthird_int(numbers),
                lfourth_int(numbers) != 0};
  for (int i = 4; i < list_length(numbers); ++i) {
    plan.sources.push_back(list_nth_int(numbers, i));
  }
  return plan;
}

}  // namespace asof::pg
