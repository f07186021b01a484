// A history table's columns, and the rules for their roles.
#pragma once

#include "pg/schema/options.h"

namespace asof::pg {

enum class Role : uint8_t {
  kNone,
  kKey,
  kCheckpoint,
  kVersion,
  kTombstone,
  kTombstoneIfNull,
  kRestored,
  kValid,
};

// Throws for a name that is no role's.
Role parse_role(std::string_view name);
std::string role_name(Role role);

struct Column {
  AttrNumber attnum;
  std::string name;
  Oid type;
  Oid collation;
  Role role;
  uint32_t id;  // 0 while it is being added or restored
  Options options;
};

// Those not dropped, in column order. The caller has locked the table.
std::vector<Column> columns_of(Oid relid);

// The first column with the role, or null.
const Column* find_role(const std::vector<Column>& columns, Role role);

// Refuses roles that are repeated, exclude each other, or are on columns of the wrong type, and a
// `retain` that does not suit the checkpoint.
void check_roles(Oid relid, const std::vector<Column>& columns);
// Refuses a table without a key or a checkpoint, which ALTER allows on the way to other roles.
void require_complete_roles(Oid relid, const std::vector<Column>& columns);

}  // namespace asof::pg
