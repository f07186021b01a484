#include "pg/schema/column_upkeep.h"

#include <set>

#include "pg/schema/catalog.h"
#include "pg/schema/definition.h"

extern "C" {
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {

void assign_ids(Oid relid) {
  std::vector<Column> columns = columns_of(relid);
  Options table = Options::of_table(relid);
  uint32_t last_id = parse_id(table.get(option::kLastId));
  for (const Column& column : columns) {
    last_id = std::max(last_id, column.id);
  }
  for (Column& column : columns) {
    if (column.id == 0) {
      column.options.set(option::kId, std::to_string(++last_id));
      column.options.store_for_column(relid, column.attnum);
    }
  }
  table.set(option::kLastId, last_id == 0 ? "" : std::to_string(last_id));
  table.store_for_table(relid);
}

void reset_shape(Oid relid, Column column) {
  column.options.set(option::kShape, "");
  column.options.store_for_column(relid, column.attnum);
}

void follow_types(Oid relid, const MemberChanges& changes) {
  for (Column& column : columns_of(relid)) {
    if (column.id == 0) {
      continue;
    }
    const std::string recorded = column.options.get(option::kShape);
    Shape shape = Shape::parse(recorded);
    shape.follow(column.type, changes);
    if (std::string current = shape.to_string(); current != recorded) {
      column.options.set(option::kShape, std::move(current));
      column.options.store_for_column(relid, column.attnum);
    }
  }
  // An attribute's new type changes no option, but does change the codecs.
  call([&] { CacheInvalidateRelcacheByRelid(relid); });
}

std::vector<Oid> lock_tables_using(std::vector<Oid> types) {
  std::set<Oid> visited = {InvalidOid};
  std::set<Oid> tables;  // sorted, so that two commands lock them in the same order
  while (!types.empty()) {
    const Oid type = types.back();
    types.pop_back();
    if (!visited.insert(type).second) {
      continue;
    }
    for (const ObjectAddress& user : dependents_of(TypeRelationId, type)) {
      if (user.classId == TypeRelationId) {
        types.push_back(user.objectId);
      } else if (user.classId == RelationRelationId && user.objectSubId != 0) {
        types.push_back(call([&] { return get_rel_type_id(user.objectId); }));
        if (is_history_table(user.objectId)) {
          tables.insert(user.objectId);
        }
      }
    }
  }

  std::vector<Oid> locked;
  for (const Oid relid : tables) {
    call([&] { LockRelationOid(relid, AccessExclusiveLock); });
    const bool still_exists = is_history_table(relid);
    if (still_exists) {
      locked.push_back(relid);
    }
  }
  return locked;
}

}  // namespace asof::pg
