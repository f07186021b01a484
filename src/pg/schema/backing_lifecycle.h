// Creates a table's storage and ties it to the table.
//
// A table adopts its heaps with automatic dependencies, so that any DROP takes them along and
// pg_dump orders them after it. The sequence is OWNED BY the log. Dumps do not carry the first
// kind of dependency, so adoption is repeated whenever a restore may have made it possible.
#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// The relations that a history table or a row table has under this `storage` option. The first
// is empty only if the table is.
std::vector<std::string> storage_relation_names(Oid relid, const std::string& storage);

// A value for the `storage` option that no table uses.
std::string choose_storage_name(Oid relid);

// For a history table. Gives back the value for its `storage` option.
std::string create_backing(Oid relid);
// For a row table whose option is set: runs the statements that make its heaps.
void create_heaps(Oid relid, const std::vector<std::string>& statements);

// Refuses a table whose `storage` option names what is another table's or another role's.
void check_storage_claim(Oid relid);

// Adopts whichever of the table's heaps exist and have its owner. Never waits for a lock.
void adopt_backing(Oid relid);
// The same for the table whose storage includes the heap of this name, if there is one.
void offer_for_adoption(std::string_view heap_name);

// Gives the storage that the table has adopted to the table's owner.
void follow_owner(Oid relid);

}  // namespace asof::pg
