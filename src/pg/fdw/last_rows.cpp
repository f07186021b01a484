#include "pg/fdw/last_rows.h"

#include "pg/schema/lists.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"
}

namespace asof::pg {
namespace {

// Whether DISTINCT ON sees the relation's rows as the scan gives them.
bool has_only_distinct_on(PlannerInfo* root, const RelOptInfo* rel) {
  const Query& query = *root->parse;
  return query.hasDistinctOn && rel->reloptkind == RELOPT_BASEREL &&
         bms_membership(root->all_baserels) == BMS_SINGLETON && !query.hasAggs &&
         query.groupClause == NIL && query.groupingSets == NIL && !root->hasHavingQual &&
         !query.hasWindowFuncs && !query.hasTargetSRFs && !call([&] {
           return contain_volatile_functions(reinterpret_cast<Node*>(query.targetList));
         });
}

bool bounds_only_keys_and_checkpoints(const RelOptInfo* rel, const Pushdown& pushdown) {
  return std::ssize(pushdown.conditions) == list_length(rel->baserestrictinfo) &&
         std::ranges::all_of(pushdown.conditions, [](const Condition& condition) {
           return condition.column == Condition::kKey
                      ? !condition.is_loose
                      : condition.column == Condition::kCheckpoint && !condition.is_loose &&
                            condition.op != Condition::kAny;
         });
}

}  // namespace

bool takes_only_last_rows(const Definition& definition, PlannerInfo* root, const RelOptInfo* rel,
                          const Pushdown& pushdown) {
  if (!has_only_distinct_on(root, rel) || !bounds_only_keys_and_checkpoints(rel, pushdown)) {
    return false;
  }
  const Query& query = *root->parse;
  const auto expression_of = [&](SortGroupClause* clause) {
    return call([&] { return get_sortgroupclause_expr(clause, query.targetList); });
  };
  const auto is_on_key = [&](SortGroupClause* clause) {
    return std::ranges::count(definition.key_columns,
                              column_of(rel, reinterpret_cast<Expr*>(expression_of(clause)))) > 0;
  };
  const auto is_descending_on = [&](SortGroupClause* clause, AttrNumber column) {
    // By the column's own type, since one that it is relabelled as may have another order.
    const Expr* sorted = without_relabelling(reinterpret_cast<Expr*>(expression_of(clause)));
    return column_of(rel, sorted) == column &&
           clause->sortop == call([&] {
             return lookup_type_cache(exprType(reinterpret_cast<const Node*>(sorted)),
                                      TYPECACHE_GT_OPR)
                 ->gt_opr;
           });
  };

  // A group is then made of whole keys, and its first row is the last of one of them.
  const std::vector<SortGroupClause*> order = pointers_in<SortGroupClause>(query.sortClause);
  const auto next = std::ranges::find_if_not(order, is_on_key);
  return std::ranges::all_of(pointers_in<SortGroupClause>(query.distinctClause), is_on_key) &&
         next != order.end() && is_descending_on(*next, definition.checkpoint_column) &&
         (definition.version_column == InvalidAttrNumber || next + 1 == order.end() ||
          is_descending_on(next[1], definition.version_column));
}

}  // namespace asof::pg
