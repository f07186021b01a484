#pragma once

#include "pg/fdw/ordering.h"
#include "pg/storage/table.h"

namespace asof::pg {

struct ScanEstimate {
  double rows;
  Cost startup_cost;
  Cost total_cost;
  double scanned = 0;  // rows, before the filter
};

// Of one key in a batch of look-ups.
Cost batched_lookup_cost();

// Row counts come from the segments' descriptors, so they are current without ANALYZE.
class Estimator {
 public:
  Estimator(const Table& table, const View& view, PlannerInfo* root, RelOptInfo* rel);

  double stored_rows() const { return rows_; }
  // The share of rows that are valid at a checkpoint not known yet.
  double as_of_selectivity() const { return keys_ / rows_; }

  // `clauses` are the RestrictInfos that `pushdown` was chosen from.
  ScanEstimate estimate(const Pushdown& pushdown, const List* clauses) const;

 private:
  double selectivity_of(const std::vector<RestrictInfo*>& clauses) const;
  double count_ranges(const Pushdown& pushdown, Condition::Column column) const;
  struct Work {
    double startup;
    double run;
  };
  Work search_work(const Pushdown& pushdown, double value_share, double candidates) const;
  std::optional<Interval> known_bounds(const Condition& condition) const;
  double share_in(const Window& window) const;

  const Definition& definition_;
  const View& view_;
  PlannerInfo* root_;
  RelOptInfo* rel_;
  double rows_;
  double keys_;
};

// Tells the planner how many distinct keys and indexed values a table has, until ANALYZE does.
void install_statistics_hook();

}  // namespace asof::pg
