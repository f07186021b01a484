// `valid @> c` is an error below the horizon, where c names no column. The checks stand apart from
// the conditions, so that they hold whichever way the plan answers the clause.
#pragma once

#include "pg/storage/table_reader.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"
}

namespace asof::pg {

// The expressions `c` of the relation's own clauses.
List* horizon_checks_of(const Definition& definition, PlannerInfo* root, RelOptInfo* rel);

class HorizonChecks {
 public:
  // Makes at once the checks that it can, since the node may never be run.
  HorizonChecks(const TableReader& reader, PlanState* node, const List* expressions, int first);

  // Makes the rest, the first time.
  void finish() {
    if (!waiting_.empty()) [[unlikely]] {
      std::ranges::for_each(std::exchange(waiting_, {}), [this](ExprState* c) { check(c); });
    }
  }

 private:
  void check(ExprState* checkpoint) const;

  const TableReader& reader_;
  ExprContext* context_;
  std::vector<ExprState*> waiting_;
};

}  // namespace asof::pg
