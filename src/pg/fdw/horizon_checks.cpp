#include "pg/fdw/horizon_checks.h"

#include "pg/fdw/condition.h"
#include "pg/schema/lists.h"
#include "pg/storage/horizon.h"
#include "pg/versions/planner.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
}

namespace asof::pg {
namespace {

// The functions down to the end of this namespace call PostgreSQL unguarded.

bool is_run_time_parameter(const Node* node) {
  return IsA(node, Param) && reinterpret_cast<const Param*>(node)->paramkind == PARAM_EXEC;
}

// The sub-select that gives the parameter its value, or null if an outer query's column does.
PlannerInfo* sub_select_setting(const PlannerInfo* root, int parameter) {
  for (; root != nullptr; root = root->parent_root) {
    for (int i = 0; i < list_length(root->init_plans); ++i) {
      const SubPlan* plan = list_nth_node(SubPlan, root->init_plans, i);
      if (list_member_int(plan->setParam, parameter)) {
        return static_cast<PlannerInfo*>(list_nth(root->glob->subroots, plan->plan_id - 1));
      }
    }
  }
  return nullptr;
}

bool names_outer_column(Node* node, PlannerInfo* root) {
  if (node == nullptr) {
    return false;
  }
  if (!is_run_time_parameter(node)) {
    return expression_tree_walker(node, walker(names_outer_column), root);
  }
  PlannerInfo* select = sub_select_setting(root, castNode(Param, node)->paramid);
  return select == nullptr || query_tree_walker(select->parse, walker(names_outer_column), select,
                                                QTW_IGNORE_RANGE_TABLE);
}

bool needs_running_plan(Node* node, void* /*context*/) {
  return node != nullptr && (is_run_time_parameter(node) || IsA(node, SubPlan) ||
                             expression_tree_walker(node, walker(needs_running_plan), nullptr));
}

}  // namespace

List* horizon_checks_of(const Definition& definition, PlannerInfo* root, RelOptInfo* rel) {
  List* checks = NIL;
  for (const RestrictInfo* clause : pointers_in<RestrictInfo>(rel->baserestrictinfo)) {
    if (auto* checkpoint =
            reinterpret_cast<Node*>(as_of_operand(definition, rel, clause->clause))) {
      call([&] {
        if (!contain_var_clause(checkpoint) && !names_outer_column(checkpoint, root)) {
          checks = lappend(checks, checkpoint);
        }
      });
    }
  }
  return checks;
}

HorizonChecks::HorizonChecks(const TableReader& reader, PlanState* node, const List* expressions,
                             int first)
    : reader_(reader), context_(node->ps_ExprContext) {
  if (reader.log().trimming.horizon == kLowest) {
    return;
  }
  for (int i = first; i < list_length(expressions); ++i) {
    auto* expression = static_cast<Node*>(list_nth(expressions, i));
    ExprState* checkpoint =
        call([&] { return ExecInitExpr(reinterpret_cast<Expr*>(expression), node); });
    if (call([&] {
          return needs_running_plan(expression, nullptr) || contain_volatile_functions(expression);
        })) {
      waiting_.push_back(checkpoint);
    } else {
      check(checkpoint);
    }
  }
}

void HorizonChecks::check(ExprState* checkpoint) const {
  bool is_null = false;
  const Datum value =
      call([&] { return ExecEvalExprSwitchContext(checkpoint, context_, &is_null); });
  if (!is_null) {
    require_readable_at(reader_.table(), reader_.log(),
                        reader_.definition().checkpoint.encode(value));
  }
}

}  // namespace asof::pg
