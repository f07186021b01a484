// What must hold of a source, and of each of its tables, for the history to be right.
#pragma once

#include "pg/follower/source.h"

namespace asof::pg {

// The columns that the follower adds to each table.
inline constexpr const char* kCheckpointColumn = "_checkpoint";
inline constexpr const char* kDeletedColumn = "_deleted";
inline constexpr const char* kValidColumn = "_valid";

struct LocalType {
  Oid type;
  int32 modifier;
  Oid collation;  // InvalidOid for the type's own, and for one that this database lacks
};

// Throws if the type is missing, or the column's name is one that the follower uses.
LocalType local_type_of(const TableShape& table, const SourceColumn& column);

// Throws the first problem that keeps the table's changes from being followed.
void check_table(const PublishedTable& table);

// Throws the first problem of all. `slot` is the slot's name, which may exist. Changes nothing.
SourceIdentity check_source(const std::string& conninfo, const std::string& publication,
                            const std::string& slot, bool& slot_exists);

// An owner can attach code to a table, which the job would run. So these throw unless the owner
// has the current user's rights anyway.
void require_trusted_owner(Oid table);
void require_trusted_schema(const std::string& name);

}  // namespace asof::pg
