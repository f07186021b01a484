// Keeps the columns' `id` and `shape` options in step with the table and with its types.
#pragma once

#include "pg/schema/columns.h"
#include "pg/types/shape.h"

namespace asof::pg {

// Gives an id that the table has never used to each column that has none.
void assign_ids(Oid relid);

// Forgets the codes of a column that holds no rows and has a new type.
void reset_shape(Oid relid, Column column);

// Updates the shape of each column that has an id. The others are waiting for a restore's.
void follow_types(Oid relid, const MemberChanges& changes = {});

// The history tables with a column that holds one of `types` at any depth. They are locked
// exclusively, so that nobody goes on using codes that are about to change.
std::vector<Oid> lock_tables_using(std::vector<Oid> types);

}  // namespace asof::pg
