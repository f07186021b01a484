#pragma once

#include "pg/storage/backing_heap.h"
#include "pg/storage/table.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace asof::pg {

// Gives the stored rows a value in a column that has just been added and has its id. One value for
// all takes no work; an expression that is volatile or reads the row makes an overlay.
void fill_added_column(Relation relation, AttrNumber column, Expr* value);

// Throws if the snapshot is older than such an overlay, and so would read NULLs in its place.
void require_filled_columns(const Table& table, Snapshot snapshot, const LogState& log);

}  // namespace asof::pg
