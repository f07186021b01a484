// Small reads and writes of the system catalogs, guarded.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "catalog/objectaddress.h"
}

namespace asof::pg {

// InvalidOid if there is no such relation. Takes no lock.
Oid find_relation(const RangeVar* name);
std::string relation_name(Oid relid);
// InvalidOid if there is no such relation.
Oid relation_owner(Oid relid);

// The relation and all that inherit from it, which are locked in `mode`.
std::vector<Oid> with_descendants(Oid relid, LOCKMODE mode);
std::vector<Oid> row_types_of(std::vector<Oid> relids);

// Whether it is a history table or a row table.
bool is_table_of_wrapper(Oid relid);
// Every such table in the database, unlocked.
std::vector<Oid> all_tables_of_wrapper();

// The objects that pg_depend lists as depending on this one, or on a column of it.
std::vector<ObjectAddress> dependents_of(Oid catalog, Oid object);

// Runs `work` as another role, in a restricted operation. After an error, the abort switches back.
void as_user(Oid role, const std::function<void()>& work);

// Changes one field of a catalog row, visibly to what follows. Calls PostgreSQL unguarded.
void update_catalog_field(Oid catalog, HeapTuple row, int field, NullableDatum value);

}  // namespace asof::pg
