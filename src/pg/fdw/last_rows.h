#pragma once

#include "pg/fdw/condition.h"

namespace asof::pg {

// Whether the query can return only the last of each key's rows that pass its conditions, so that
// the scan may leave the others out:
//
//   SELECT DISTINCT ON (key) … FROM history WHERE checkpoint <= … ORDER BY key, checkpoint DESC
bool takes_only_last_rows(const Definition& definition, PlannerInfo* root, const RelOptInfo* rel,
                          const Pushdown& pushdown);

}  // namespace asof::pg
