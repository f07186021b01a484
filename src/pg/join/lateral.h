#pragma once

#include "pg/fdw/ordering.h"

namespace asof::pg {

// A LATERAL sub-query that only takes the first row of one key of a history table:
//
//   SELECT … FROM history WHERE key = … AND checkpoint <= … ORDER BY checkpoint DESC LIMIT 1
struct FirstRowQuery {
  RelOptInfo* table;  // among the sub-query's relations
  const List* targets;
  std::vector<Condition> conditions;  // whose operands name the outer query's columns
  Ordering ordering;

  // InvalidAttrNumber unless the sub-query's column is simply one of the table's.
  AttrNumber table_column(AttrNumber column) const;
};

std::optional<FirstRowQuery> match_first_row_query(RelOptInfo* sub_query);

// The planner then treats the sub-query as one that it has found empty: its tables are still locked
// and their privileges checked, those that came with an inlined function too.
void leave_out_of_plan(RelOptInfo* sub_query);

}  // namespace asof::pg
