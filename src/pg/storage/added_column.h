#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace asof::pg {

// Gives the stored rows a value in a column that has just been added and has its id. One value for
// all takes no work; an expression that is volatile or reads the row makes an overlay.
void fill_added_column(Relation relation, AttrNumber column, Expr* value);

}  // namespace asof::pg
