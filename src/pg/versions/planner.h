// The planner's functions that differ between versions. All call PostgreSQL unguarded.
#pragma once

#include "pg/boundary/postgres.h"

extern "C" {
#include "access/stratnum.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/selfuncs.h"
}

namespace asof::pg {

inline ForeignPath* new_foreign_path(PlannerInfo* root, RelOptInfo* rel, double rows, Cost startup,
                                     Cost total, List* pathkeys, Relids outer, List* own) {
#if PG_VERSION_NUM >= 180000
  return create_foreignscan_path(root, rel, nullptr, rows, 0, startup, total, pathkeys, outer,
                                 nullptr, NIL, own);
#elif PG_VERSION_NUM >= 170000
  return create_foreignscan_path(root, rel, nullptr, rows, startup, total, pathkeys, outer, nullptr,
                                 NIL, own);
#else
  return create_foreignscan_path(root, rel, nullptr, rows, startup, total, pathkeys, outer, nullptr,
                                 own);
#endif
}

// Until PostgreSQL 18, what the enable_* settings forbid is part of a path's cost.
inline void inherit_disabled_nodes([[maybe_unused]] Path& path,
                                   [[maybe_unused]] const Path& child) {
#if PG_VERSION_NUM >= 180000
  path.disabled_nodes = child.disabled_nodes;
#endif
}

inline PathKey* ascending_pathkey(PlannerInfo* root, EquivalenceClass* equals) {
#if PG_VERSION_NUM >= 180000
  constexpr CompareType kAscending = COMPARE_LT;
#else
  constexpr int kAscending = BTLessStrategyNumber;
#endif
  return make_canonical_pathkey(root, equals, linitial_oid(equals->ec_opfamilies), kAscending,
                                false);
}

inline bool is_descending(const PathKey& key) {
#if PG_VERSION_NUM >= 180000
  return key.pk_cmptype == COMPARE_GT;
#else
  return key.pk_strategy == BTGreaterStrategyNumber;
#endif
}

inline double estimated_elements([[maybe_unused]] PlannerInfo* root, Node* array) {
#if PG_VERSION_NUM >= 170000
  return estimate_array_length(root, array);
#else
  return estimate_array_length(array);
#endif
}

// From PostgreSQL 16, a Var names the outer joins that may null it, so a join's clauses and its
// output spell one column differently. A scan's tuple can have only one spelling of each. This
// gives the expression as `spellings` has its columns, and adds the columns that the list lacks.
template <class Expression>
Expression* spelled_as(Expression* expression, [[maybe_unused]] List*& spellings) {
#if PG_VERSION_NUM >= 160000
  expression = static_cast<Expression*>(copyObjectImpl(expression));
  const List* variables = pull_var_clause(reinterpret_cast<Node*>(expression), 0);
  for (int i = 0; i < list_length(variables); ++i) {
    Var* variable = list_nth_node(Var, variables, i);
    int place = 0;
    for (; place < list_length(spellings); ++place) {
      const Var* known = list_nth_node(Var, spellings, place);
      if (known->varno == variable->varno && known->varattno == variable->varattno) {
        variable->varnullingrels = known->varnullingrels;
        break;
      }
    }
    spellings = place == list_length(spellings) ? lappend(spellings, variable) : spellings;
  }
#endif
  return expression;
}

// The function as expression_tree_walker(), expression_tree_mutator() and their kin take it.
template <class Result, class Context>
auto walker(Result (*function)(Node*, Context*)) {
#if PG_VERSION_NUM >= 160000
  using Walker = Result (*)(Node*, void*);
#else
  using Walker = Result (*)();
#endif
  return reinterpret_cast<Walker>(reinterpret_cast<void (*)()>(function));
}

// RETURNING OLD takes its values from the scan's whole row.
constexpr bool kHasReturningOld = PG_VERSION_NUM >= 180000;

}  // namespace asof::pg
