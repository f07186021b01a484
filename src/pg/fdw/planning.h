#pragma once

#include "pg/fdw/estimates.h"
#include "pg/fdw/last_rows.h"

namespace asof::pg {

// A relation's fdw_private.
struct Planning {
  Planning(std::shared_ptr<Table> opened, std::shared_ptr<const LogState> state, PlannerInfo* root,
           RelOptInfo* rel)
      : table(std::move(opened)),
        log(std::move(state)),
        estimator(*table, log->view, root, rel),
        pushdown(table->definition, root, rel, rel->baserestrictinfo),
        last_rows_only(takes_only_last_rows(table->definition, root, rel, pushdown)) {
    pushdown.as_of |= last_rows_only;  // for costs and orders, the two are alike
  }

  std::shared_ptr<Table> table;
  std::shared_ptr<const LogState> log;
  Estimator estimator;
  // These three are for the relation's own clauses.
  Pushdown pushdown;
  bool last_rows_only;
  ScanEstimate estimate{};
  Bitmapset* output_columns = nullptr;  // as pull_varattnos() gives them
};

bool is_history_scan(const RelOptInfo* rel);
inline Planning& planning_of(const RelOptInfo* rel) {
  return *static_cast<Planning*>(rel->fdw_private);
}

// How many rows to read before returning the first.
inline int first_batch_size(const PlannerInfo* root) {
  constexpr int kDefaultFirstBatch = 32;
  constexpr int kMaxFirstBatch = 512;
  if (root->limit_tuples > 0) {
    return static_cast<int>(std::min<double>(root->limit_tuples, kMaxFirstBatch));
  }
  return root->tuple_fraction == 1 ? 1 : kDefaultFirstBatch;  // 1 stands for EXISTS
}

}  // namespace asof::pg
