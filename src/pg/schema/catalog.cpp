#include "pg/schema/catalog.h"

#include "pg/rows/layout.h"
#include "pg/schema/definition.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_inherits.h"
#include "foreign/foreign.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

// The fixed-length fields of the matching rows.
template <class Form>
std::vector<Form> scan_catalog(Oid catalog, Oid index, std::span<ScanKeyData> keys) {
  Relation relation = call([&] { return table_open(catalog, AccessShareLock); });
  SysScanDesc scan = call([&] {
    return systable_beginscan(relation, index, OidIsValid(index), nullptr,
                              static_cast<int>(keys.size()), keys.data());
  });
  std::vector<Form> rows;
  while (HeapTuple row = call([&] { return systable_getnext(scan); })) {
    // The struct's trailing padding is not stored.
    std::memcpy(&rows.emplace_back(), GETSTRUCT(row),
                std::min<size_t>(sizeof(Form), row->t_len - row->t_data->t_hoff));
  }
  call([&] {
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
  });
  return rows;
}

// Calls PostgreSQL unguarded.
bool is_our_server(Oid server) {
  const ForeignServer* found = GetForeignServerExtended(server, FSV_MISSING_OK);
  const Oid handler = found ? GetForeignDataWrapper(found->fdwid)->fdwhandler : InvalidOid;
  return OidIsValid(handler) && strcmp(get_func_name(handler), "fdw_handler") == 0 &&
         strcmp(get_namespace_name(get_func_namespace(handler)), "asof") == 0;
}

}  // namespace

bool is_table_of_wrapper(Oid relid) {
  return call([&] {
    HeapTuple row = SearchSysCache1(FOREIGNTABLEREL, ObjectIdGetDatum(relid));
    if (!HeapTupleIsValid(row)) {
      return false;
    }
    const Oid server = reinterpret_cast<Form_pg_foreign_table>(GETSTRUCT(row))->ftserver;
    ReleaseSysCache(row);
    return is_our_server(server);
  });
}

bool is_history_table(Oid relid) { return is_table_of_wrapper(relid) && kind_of(relid) == nullptr; }

Oid find_relation(const RangeVar* name) {
  return call([&] { return RangeVarGetRelid(name, NoLock, true); });
}

std::string relation_name(Oid relid) {
  const char* name = call([&] { return get_rel_name(relid); });
  return name ? name : std::to_string(relid);
}

Oid relation_owner(Oid relid) {
  return call([&] {
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
    if (!HeapTupleIsValid(row)) {
      return InvalidOid;
    }
    const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relowner;
    ReleaseSysCache(row);
    return owner;
  });
}

std::vector<Oid> with_descendants(Oid relid, LOCKMODE mode) {
  return oids_in(call([&] { return find_all_inheritors(relid, mode, nullptr); }));
}

std::vector<Oid> row_types_of(std::vector<Oid> relids) {
  for (Oid& oid : relids) {
    oid = call([&] { return get_rel_type_id(oid); });
  }
  return relids;
}

std::vector<Oid> all_tables_of_wrapper() {
  std::vector<Oid> tables;
  Oid server = InvalidOid;
  bool ours = false;
  for (const auto& row :
       scan_catalog<FormData_pg_foreign_table>(ForeignTableRelationId, InvalidOid, {})) {
    if (std::exchange(server, row.ftserver) != row.ftserver) {
      ours = call([&] { return is_our_server(server); });
    }
    if (ours) {
      tables.push_back(row.ftrelid);
    }
  }
  return tables;
}

std::vector<ObjectAddress> dependents_of(Oid catalog, Oid object) {
  ScanKeyData keys[2];
  call([&] {
    ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ, catalog);
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ, object);
  });
  std::vector<ObjectAddress> dependents;
  for (const auto& row :
       scan_catalog<FormData_pg_depend>(DependRelationId, DependReferenceIndexId, keys)) {
    dependents.push_back({row.classid, row.objid, row.objsubid});
  }
  return dependents;
}

void as_user(Oid role, const std::function<void()>& work) {
  Oid user = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&user, &context);
  SetUserIdAndSecContext(role,
                         context | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
  // A setting such as search_path would outlast the change of role.
  const int level = NewGUCNestLevel();
  work();
  call([&] { AtEOXact_GUC(false, level); });
  SetUserIdAndSecContext(user, context);
}

void update_catalog_field(Oid catalog, HeapTuple row, int field, NullableDatum value) {
  if (!HeapTupleIsValid(row)) {
    elog(ERROR, "cache lookup failed in catalog %u", catalog);
  }
  Relation relation = table_open(catalog, RowExclusiveLock);
  HeapTuple changed = heap_modify_tuple_by_cols(row, RelationGetDescr(relation), 1, &field,
                                                &value.value, &value.isnull);
  CatalogTupleUpdate(relation, &changed->t_self, changed);
  table_close(relation, RowExclusiveLock);
  CommandCounterIncrement();
}

}  // namespace asof::pg
