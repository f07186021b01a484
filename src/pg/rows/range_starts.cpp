#include "pg/rows/range_starts.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

constexpr int kGroup = 0;
constexpr int kEnd = 1;

struct Comparison {
  int strategy = InvalidStrategy;  // with the column on the left
  Expr* operand = nullptr;
};

// How `clause` compares the table's column with a value, in the terms of one of the index's.
Comparison comparison_in(PlannerInfo* root, IndexOptInfo* index, int index_column, int column,
                         const Expr* clause) {
  if (!is_opclause(clause) || get_rightop(clause) == nullptr) {
    return {};
  }
  const auto is_column = [&](const Node* node) {
    const auto* variable = reinterpret_cast<const Var*>(node);
    return IsA(node, Var) && variable->varno == static_cast<int>(index->rel->relid) &&
           variable->varattno == column + 1;
  };
  const bool reversed = is_column(get_rightop(clause));
  Node* operand = reversed ? get_leftop(clause) : get_rightop(clause);
  const int strategy = get_op_opfamily_strategy(reinterpret_cast<const OpExpr*>(clause)->opno,
                                                index->opfamily[index_column]);
  if (strategy == InvalidStrategy || !(reversed || is_column(get_leftop(clause))) ||
      exprType(operand) != index->opcintype[index_column] ||
      !is_pseudo_constant_for_index(root, operand, index)) {
    return {};
  }
  return {reversed ? BTMaxStrategyNumber + 1 - strategy : strategy,
          reinterpret_cast<Expr*>(operand)};
}

bool fixes_group(PlannerInfo* root, IndexOptInfo* index, const KindIndex& described,
                 const RestrictInfo* clause) {
  return comparison_in(root, index, kGroup, described.columns[kGroup], clause->clause).strategy ==
         BTEqualStrategyNumber;
}

Expr* compare(const IndexOptInfo* index, int column, StrategyNumber strategy, Expr* operand) {
  const Oid type = index->opcintype[kEnd];
  Var* variable = makeVar(static_cast<int>(index->rel->relid), static_cast<AttrNumber>(column + 1),
                          type, -1, InvalidOid, 0);
  return make_opclause(get_opfamily_member(index->opfamily[kEnd], type, type, strategy), BOOLOID,
                       false, &variable->xpr, operand, InvalidOid, InvalidOid);
}

}  // namespace

List* bound_ends_by_starts(PlannerInfo* root, IndexOptInfo* index, const KindIndex& described) {
  const List* clauses = index->indrestrictinfo;
  bool has_one_group = false;
  for (int i = 0; i < list_length(clauses); ++i) {
    has_one_group |= fixes_group(root, index, described, list_nth_node(RestrictInfo, clauses, i));
  }
  List* implied = NIL;
  List* estimates = NIL;
  for (int i = 0; has_one_group && described.range_start && i < list_length(clauses); ++i) {
    const Comparison start = comparison_in(root, index, kEnd, *described.range_start,
                                           list_nth_node(RestrictInfo, clauses, i)->clause);
    const auto on_end = [&](StrategyNumber strategy) {
      return make_simple_restrictinfo(
          root, compare(index, described.columns[kEnd], strategy, start.operand));
    };
    if (start.strategy >= BTEqualStrategyNumber) {
      implied = lappend(implied, on_end(BTGreaterEqualStrategyNumber));
    }
    if (start.strategy != InvalidStrategy && start.strategy <= BTEqualStrategyNumber) {
      estimates = lappend(estimates, on_end(BTLessEqualStrategyNumber));
    }
  }
  index->indrestrictinfo = list_concat(list_concat_copy(clauses, implied), estimates);
  return estimates;
}

Expr* stop_condition(PlannerInfo* root, const IndexPath* path, const KindIndex& described,
                     const RestrictInfo* estimate) {
  // A security barrier may have kept the group's condition out of the index.
  bool has_one_group = false;
  for (int i = 0; i < list_length(path->indexclauses); ++i) {
    has_one_group |= fixes_group(root, path->indexinfo, described,
                                 list_nth_node(IndexClause, path->indexclauses, i)->rinfo);
  }
  if (!has_one_group || !described.range_start || path->indexscandir == BackwardScanDirection) {
    return nullptr;
  }
  return compare(path->indexinfo, *described.range_start, BTLessEqualStrategyNumber,
                 reinterpret_cast<Expr*>(get_rightop(estimate->clause)));
}

}  // namespace asof::pg
