// Lets an index on the ends of ranges answer conditions on their starts: see KindIndex. This is C.
#pragma once

#include "pg/rows/kind.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace asof::pg {

// Adds to the index's conditions one on the end for each one on the start, and gives back those
// that are only estimates: `start <= x` holds for at most one row more than `end <= x`.
List* bound_ends_by_starts(PlannerInfo* root, IndexOptInfo* index, const KindIndex& described);

// For such an estimate, the condition whose first failure ends the scan. Null if it cannot.
Expr* stop_condition(PlannerInfo* root, const IndexPath* path, const KindIndex& described,
                     const RestrictInfo* estimate);

}  // namespace asof::pg
