#include "pg/join/lateral.h"

#include "pg/fdw/planning.h"
#include "pg/versions/planner.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"
}

namespace asof::pg {
namespace {

// The scan under the sub-query's best plan, if that has nothing else but LIMIT 1.
const ForeignPath* scan_under_limit(PlannerInfo* root) {
  const Path* path =
      call([&] { return fetch_upper_rel(root, UPPERREL_FINAL, nullptr); })->cheapest_total_path;
  if (path == nullptr || !IsA(path, LimitPath)) {
    return nullptr;
  }
  const auto* limit = reinterpret_cast<const LimitPath*>(path);
  const auto* count = reinterpret_cast<const Const*>(limit->limitCount);
  if (limit->limitOffset != nullptr || limit->limitOption == LIMIT_OPTION_WITH_TIES ||
      count == nullptr || !IsA(count, Const) || count->constisnull ||
      DatumGetInt64(count->constvalue) != 1) {
    return nullptr;
  }
  for (path = limit->subpath; IsA(path, ProjectionPath);) {
    path = reinterpret_cast<const ProjectionPath*>(path)->subpath;
  }
  return IsA(path, ForeignPath) && path->parent->reloptkind == RELOPT_BASEREL &&
                 is_history_scan(path->parent)
             ? reinterpret_cast<const ForeignPath*>(path)
             : nullptr;
}

// Calls PostgreSQL unguarded. Puts the outer query's columns back in place of the parameters that
// stand for them.
Node* with_outer_columns(Node* node, void* parameters) {
  if (node == nullptr) {
    return nullptr;
  }
  const auto* items = static_cast<const List*>(parameters);
  for (int i = 0; IsA(node, Param) && i < list_length(items); ++i) {
    const PlannerParamItem* item = list_nth_node(PlannerParamItem, items, i);
    if (castNode(Param, node)->paramkind == PARAM_EXEC &&
        castNode(Param, node)->paramid == item->paramId) {
      return static_cast<Node*>(copyObjectImpl(item->item));
    }
  }
  return expression_tree_mutator(node, walker(with_outer_columns), parameters);
}

bool can_be_batched(const Condition& condition, const Ordering& ordering) {
  return condition.op != Condition::kAny && !condition.is_loose &&
         (condition.column == Condition::kKey || condition.column == Condition::kCheckpoint ||
          (condition.column == Condition::kVersion && ordering.by_version)) &&
         !call([&] { return contain_subplans(reinterpret_cast<Node*>(condition.operand)); });
}

}  // namespace

AttrNumber FirstRowQuery::table_column(AttrNumber column) const {
  const TargetEntry* target = get_tle_by_resno(const_cast<List*>(targets), column);
  return target != nullptr && IsA(target->expr, Var) ? column_of(table, target->expr)
                                                     : AttrNumber{InvalidAttrNumber};
}

std::optional<FirstRowQuery> match_first_row_query(RelOptInfo* sub_query) {
  PlannerInfo* root = sub_query->subroot;
  if (root == nullptr || root->init_plans != NIL || root->parse->hasSubLinks) {
    return std::nullopt;
  }
  const ForeignPath* scan = scan_under_limit(root);
  if (scan == nullptr) {
    return std::nullopt;
  }
  RelOptInfo* table = scan->path.parent;
  const Pushdown& pushdown = planning_of(table).pushdown;
  FirstRowQuery query{
      table, root->processed_tlist, pushdown.conditions,
      match_ordering(planning_of(table).table->definition, table, pushdown, root->query_pathkeys)
          .ordering};
  if (!pushdown.exact_keys || pushdown.as_of ||
      (query.ordering.by_version && !query.ordering.rows_backward) ||
      std::ssize(query.conditions) != list_length(table->baserestrictinfo) ||
      !std::ranges::all_of(
          query.conditions,
          [&](const Condition& condition) { return can_be_batched(condition, query.ordering); }) ||
      call([&] {
        return contain_volatile_functions(reinterpret_cast<Node*>(root->processed_tlist));
      })) {
    return std::nullopt;
  }
  for (Condition& condition : query.conditions) {
    condition.operand = call([&] {
      return reinterpret_cast<Expr*>(with_outer_columns(reinterpret_cast<Node*>(condition.operand),
                                                        sub_query->subplan_params));
    });
  }
  return query;
}

void leave_out_of_plan(RelOptInfo* sub_query) {
  call([&] { mark_dummy_rel(fetch_upper_rel(sub_query->subroot, UPPERREL_FINAL, nullptr)); });
}

}  // namespace asof::pg
