#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// The table's option `retain` as a distance between checkpoints of this type; 0 if it is not set.
// Throws for a value that does not suit the type.
int64_t retain_of(Oid relid, Oid checkpoint_type);

}  // namespace asof::pg
