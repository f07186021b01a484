#pragma once

#include "pg/schema/backing.h"

namespace asof::pg {

// Makes the space that merges have freed reusable. Autovacuum would too, but up to a minute later,
// by when a stream of writes has grown the heaps many times over. Like autovacuum, it stops for
// whoever waits to drop or alter them, and its errors are only logged. Call it outside a
// transaction.
void vacuum_backing(const Backing& backing, bool truncate);

}  // namespace asof::pg
