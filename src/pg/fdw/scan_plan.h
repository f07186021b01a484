#pragma once

#include "pg/fdw/ordering.h"

namespace asof::pg {

// What the planner hands to the executor. The plan's fdw_exprs are the conditions' operands,
// and then its horizon checks.
struct ScanPlan {
  std::vector<Condition> conditions;
  Ordering ordering;
  std::vector<AttrNumber> columns;  // sorted
  int first_batch = 0;              // rows
  bool is_change_target = false;
  std::vector<AttrNumber>
      tested_early{};                 // the filter's columns, sorted; none without an EarlyFilter
  std::vector<AttrNumber> indexed{};  // the columns of the index that it searches, if any
  bool last_rows_only = false;        // of each key, among those within the bounds

  // As fdw_private: one list of integers, which PostgreSQL can copy and print.
  List* encode() const;
  static ScanPlan decode(const List* encoded);
};

}  // namespace asof::pg
