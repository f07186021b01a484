// Creates a table's storage and ties it to the table.
//
// A table adopts its two heaps with automatic dependencies, so that any DROP takes them along and
// pg_dump orders them after it. The sequence is OWNED BY the log. Dumps do not carry the first
// kind of dependency, so adoption is repeated whenever a restore may have made it possible.
#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// Gives back the value for the table's `storage` option.
std::string create_backing(Oid relid);

// Refuses a table whose `storage` option names what is another table's or another role's.
void check_storage_claim(Oid relid);

// Adopts whichever of the table's heaps exist and have its owner. Never waits for a lock.
void adopt_backing(Oid relid);
// The same for the table whose storage includes the heap of this name, if there is one.
void offer_for_adoption(std::string_view heap_name);

// Gives the storage that the table has adopted to the table's owner.
void follow_owner(Oid relid);

}  // namespace asof::pg
