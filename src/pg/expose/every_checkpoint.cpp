// The tables asof.every_<type>, which hold every value of a checkpoint type. They can be read only
// by `checkpoint = x`, and let a view carry whichever checkpoint its reader asks for.
//
// All of this is C.
#include "pg/boundary/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteManip.h"
}

namespace asof::pg {
namespace {

constexpr Cost kCostOfFailing = 1e30;

struct Pin {
  ExprState* value;
  bool is_done;
};

// The x of `checkpoint = x`, in the column's type; null for any other clause.
Node* pinned_value(PlannerInfo* root, const RestrictInfo* clause, const RelOptInfo* rel) {
  if (clause->mergeopfamilies == NIL) {
    return nullptr;
  }
  for (int side = 0; side < 2; ++side) {
    const List* operands = castNode(OpExpr, clause->clause)->args;
    auto* column = static_cast<Node*>(list_nth(operands, side));
    auto* value = static_cast<Node*>(list_nth(operands, 1 - side));
    if (IsA(column, Var) && static_cast<Index>(castNode(Var, column)->varno) == rel->relid &&
        !bms_is_member(static_cast<int>(rel->relid), pull_varnos(root, value))) {
      return coerce_to_target_type(nullptr, value, exprType(value), exprType(column), -1,
                                   COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
    }
  }
  return nullptr;
}

Node* first_pinned_value(PlannerInfo* root, const List* clauses, const RelOptInfo* rel) {
  Node* value = nullptr;
  for (int i = 0; value == nullptr && i < list_length(clauses); ++i) {
    value = pinned_value(root, list_nth_node(RestrictInfo, clauses, i), rel);
  }
  return value;
}

bool no_outer_join_parts(const PlannerInfo* root, int one, int other) {
  for (int i = 0; i < list_length(root->join_info_list); ++i) {
    const auto* join = list_nth_node(SpecialJoinInfo, root->join_info_list, i);
    for (const Relids side : {join->syn_lefthand, join->syn_righthand}) {
      if (bms_is_member(one, side) != bms_is_member(other, side)) {
        return false;
      }
    }
  }
  return true;
}

// Given `checkpoint = x`, the view's join also holds as a condition on the history table alone,
// with x for the checkpoint. Without that, some join orders would read every version of a key.
void pass_on(PlannerInfo* root, const RelOptInfo* rel, Node* value, RestrictInfo* join) {
  const int self = static_cast<int>(rel->relid);
  int other = 0;
  // The planner has yet to look at the relations that come later.
  if (!bms_get_singleton_member(bms_del_member(bms_copy(join->clause_relids), self), &other) ||
      other < self || root->simple_rte_array[other]->relkind != RELKIND_FOREIGN_TABLE ||
      root->simple_rte_array[other]->inh || !no_outer_join_parts(root, self, other)) {
    return;
  }
  RelOptInfo* table = find_base_rel(root, other);
  auto* clause = reinterpret_cast<Node*>(join->clause);
  if (!join_clause_is_movable_to(join, table) || contain_volatile_functions(clause)) {
    return;
  }
  const auto replace = [](Var* /*column*/, replace_rte_variables_context* context) {
    return static_cast<Node*>(copyObjectImpl(context->callback_arg));
  };
  // A cursor's `_at > c OR (_at = c AND id > n)` comes down to `id > n`.
  clause =
      eval_const_expressions(root, replace_rte_variables(clause, self, 0, replace, value, nullptr));
  if (contain_subplans(clause) || bms_num_members(pull_varnos(root, clause)) != 1) {
    return;
  }
  const List* terms = make_ands_implicit(reinterpret_cast<Expr*>(clause));
  for (int i = 0; i < list_length(terms); ++i) {
    RestrictInfo* term = make_simple_restrictinfo(root, static_cast<Expr*>(list_nth(terms, i)));
    term->security_level = join->security_level;
    table->baserestrictinfo = lappend(table->baserestrictinfo, term);
  }
  table->baserestrict_min_security =
      std::min(table->baserestrict_min_security, join->security_level);
  join->norm_selec = 1;  // it has no more rows to remove
}

void estimate_size(PlannerInfo* root, RelOptInfo* rel, Oid /*table*/) {
  if (rel->max_attr != 1) {
    ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
            errmsg("a table on the server \"asof_every_checkpoint\" must have one column"),
            errhint("History tables are made with CREATE FOREIGN TABLE ... SERVER asof."));
  }
  rel->rows = 1;
  Node* value = first_pinned_value(root, rel->baserestrictinfo, rel);
  if (value != nullptr && rel->reloptkind == RELOPT_BASEREL) {
    for (int i = 0; i < list_length(rel->joininfo); ++i) {
      pass_on(root, rel, value, list_nth_node(RestrictInfo, rel->joininfo, i));
    }
  }
}

// By hand, since create_foreignscan_path() takes other arguments in each release.
void add_scan_path(PlannerInfo* root, RelOptInfo* rel, Relids outer, Cost cost) {
  ForeignPath* path = makeNode(ForeignPath);
  path->path.pathtype = T_ForeignScan;
  path->path.parent = rel;
  path->path.pathtarget = rel->reltarget;
  path->path.param_info =
      get_baserel_parampathinfo(root, rel, bms_union(outer, rel->lateral_relids));
  path->path.rows = 1;
  path->path.startup_cost = path->path.total_cost = cost;
  add_path(rel, &path->path);
}

void add_paths(PlannerInfo* root, RelOptInfo* rel, Oid /*table*/) {
  if (first_pinned_value(root, rel->baserestrictinfo, rel) != nullptr) {
    add_scan_path(root, rel, nullptr, 0);
    return;
  }
  add_scan_path(root, rel, nullptr, kCostOfFailing);
  const auto is_the_column = [](PlannerInfo*, RelOptInfo*, EquivalenceClass*,
                                EquivalenceMember* member,
                                void*) -> bool { return IsA(member->em_expr, Var); };
  const List* joins = list_concat(generate_implied_equalities_for_column(
                                      root, rel, is_the_column, nullptr, rel->lateral_referencers),
                                  rel->joininfo);
  for (int i = 0; i < list_length(joins); ++i) {
    RestrictInfo* join = list_nth_node(RestrictInfo, joins, i);
    if (join_clause_is_movable_to(join, rel) && pinned_value(root, join, rel) != nullptr) {
      add_scan_path(root, rel, bms_difference(join->clause_relids, rel->relids), 0);
    }
  }
}

// The clauses are tested all the same, since the cast may have rounded.
ForeignScan* make_plan(PlannerInfo* root, RelOptInfo* rel, Oid /*table*/, ForeignPath* /*path*/,
                       List* targets, List* clauses, Plan* outer) {
  Node* value = first_pinned_value(root, clauses, rel);
  if (value == nullptr) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("the view holds a state for every checkpoint, and the query names none"),
            errhint("Add the condition _at = checkpoint, or call the table's _at function."));
  }
  return make_foreignscan(targets, extract_actual_clauses(clauses, false), rel->relid,
                          lappend(NIL, value), NIL, NIL, NIL, outer);
}

void begin_scan(ForeignScanState* node, int /*flags*/) {
  const List* values = castNode(ForeignScan, node->ss.ps.plan)->fdw_exprs;
  auto* state = static_cast<Pin*>(palloc0(sizeof(Pin)));
  state->value = ExecInitExpr(static_cast<Expr*>(linitial(values)), &node->ss.ps);
  node->fdw_state = state;
}

TupleTableSlot* next_row(ForeignScanState* node) {
  auto* state = static_cast<Pin*>(node->fdw_state);
  TupleTableSlot* slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
  if (std::exchange(state->is_done, true)) {
    return slot;
  }
  slot->tts_values[0] =
      ExecEvalExpr(state->value, node->ss.ps.ps_ExprContext, &slot->tts_isnull[0]);
  return slot->tts_isnull[0] ? slot : ExecStoreVirtualTuple(slot);
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_every_checkpoint_handler) {
  using namespace asof::pg;
  FdwRoutine* routine = call([] { return makeNode(FdwRoutine); });
  routine->GetForeignRelSize = estimate_size;
  routine->GetForeignPaths = add_paths;
  routine->GetForeignPlan = make_plan;
  routine->BeginForeignScan = begin_scan;
  routine->IterateForeignScan = next_row;
  routine->ReScanForeignScan = [](ForeignScanState* node) {
    static_cast<Pin*>(node->fdw_state)->is_done = false;
  };
  routine->EndForeignScan = [](ForeignScanState*) {};
  PG_RETURN_POINTER(routine);
}
