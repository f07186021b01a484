// A table's `storage` option names three relations in one schema.
#pragma once

#include "pg/schema/options.h"

extern "C" {
#include "catalog/namespace.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {

constexpr const char* kStorageSchema = "asof_storage";
constexpr size_t kMaxStorageNameSize = NAMEDATALEN - sizeof("_blocks");

struct BackingNames {
  explicit BackingNames(const std::string& storage)
      : log(storage + "_log"), blocks(storage + "_blocks"), sequence(storage + "_seq") {}

  std::string log;
  std::string blocks;
  std::string sequence;
};

// Empty for a table that was made while event triggers were disabled.
inline std::string storage_name_of(Oid relid) {
  return Options::of_table(relid).get(option::kStorage);
}

inline bool names_storage_schema(const RangeVar* name) {
  return name->schemaname != nullptr && strcmp(name->schemaname, kStorageSchema) == 0;
}

// InvalidOid if there is none. Takes no lock and checks no privilege.
inline Oid find_in_storage_schema(const std::string& name) {
  return call(
      [&] { return get_relname_relid(name.c_str(), get_namespace_oid(kStorageSchema, true)); });
}

}  // namespace asof::pg
