#include "pg/storage/table.h"

#include <unordered_map>

extern "C" {
#include "access/relation.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
}

namespace asof::pg {
namespace {

// Under its own OID and those of its backing heaps.
std::unordered_map<Oid, std::shared_ptr<Table>> tables;

// A table's indexes may change while it is being opened, and it must not be remembered then.
Oid opening = InvalidOid;

void forget(Datum /*argument*/, Oid relid) {
  if (!OidIsValid(relid) || relid == opening) {
    opening = InvalidOid;
  }
  if (!OidIsValid(relid)) {
    tables.clear();
    return;
  }
  const auto found = tables.find(relid);
  if (found == tables.end()) {
    return;
  }
  // Every vacuum invalidates a backing heap, and that must not unload the segments.
  const std::shared_ptr<Table> table = found->second;
  table->backing_is_current = false;
  table->last_read_is_current = false;
  table->last_snapshot.clear();
  if (relid == table->relid) {
    tables.erase(table->relid);
    tables.erase(table->backing.log.heap);
    tables.erase(table->backing.blocks.heap);
  }
}

}  // namespace

std::shared_ptr<Table> open_table(Relation relation) {
  const Oid relid = RelationGetRelid(relation);
  std::shared_ptr<Table> table;
  opening = relid;
  if (const auto found = tables.find(relid); found != tables.end()) {
    table = found->second;
    call([&] {
      LockRelationOid(table->backing.log.heap, AccessShareLock);
      LockRelationOid(table->backing.blocks.heap, AccessShareLock);
    });
  } else {
    table = std::make_shared<Table>();
    table->relid = relid;
    table->definition = read_definition(relation);
  }
  if (!table->backing_is_current) {
    table->backing = resolve_backing(relation);
    table->backing_is_current = true;
    if (opening == relid) {
      for (const Oid name : {relid, table->backing.log.heap, table->backing.blocks.heap}) {
        tables[name] = table;
      }
    }
  }
  return table;
}

Relation try_open_for_upkeep(Oid relid) {
  return call([&] {
    return ConditionalLockRelationOid(relid, AccessShareLock) ? try_relation_open(relid, NoLock)
                                                              : nullptr;
  });
}

const Table* remembered_table(Oid relid) {
  const auto found = tables.find(relid);
  return found != tables.end() && found->second->relid == relid ? found->second.get() : nullptr;
}

void watch_table_changes() { CacheRegisterRelcacheCallback(forget, 0); }

}  // namespace asof::pg
