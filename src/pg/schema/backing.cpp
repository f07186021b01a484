#include "pg/schema/backing.h"

#include "pg/schema/backing_lifecycle.h"
#include "pg/schema/backing_names.h"
#include "pg/schema/catalog.h"
#include "pg/versions/relations.h"

extern "C" {
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "executor/tuptable.h"
#include "utils/fmgrprotos.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

// The next three call PostgreSQL unguarded.

bool has_backing_columns(Relation heap) {
  const Oid page_type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("page"),
                                        ObjectIdGetDatum(RelationGetNamespace(heap)));
  const auto is = [&](int i, Oid type) {
    const FormData_pg_attribute& column = *TupleDescAttr(RelationGetDescr(heap), i);
    return column.atttypid == type && column.attnotnull && column.attstorage == TYPSTORAGE_PLAIN;
  };
  return RelationGetNumberOfAttributes(heap) == 3 && is(0, INT8OID) && is(1, INT4OID) &&
         is(2, page_type);
}

Oid primary_key_of(Relation heap) {
  list_free(RelationGetIndexList(heap));  // sets rd_pkindex
  const Oid index = heap->rd_pkindex;
  HeapTuple row = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
  if (!HeapTupleIsValid(row)) {
    return InvalidOid;
  }
  const auto* form = reinterpret_cast<Form_pg_index>(GETSTRUCT(row));
  const int16* columns = form->indkey.values;
  const bool fits =
      form->indnatts == 2 && form->indnkeyatts == 2 && columns[0] == 1 && columns[1] == 2;
  ReleaseSysCache(row);
  return fits ? index : InvalidOid;
}

// Writes are ordered by the numbers they draw, so no backend may hold some in reserve.
bool counts_one_by_one(Oid sequence) {
  HeapTuple row = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
  if (!HeapTupleIsValid(row)) {
    return false;
  }
  const auto* form = reinterpret_cast<Form_pg_sequence>(GETSTRUCT(row));
  const bool fits = form->seqincrement == 1 && form->seqcache == 1 && !form->seqcycle;
  ReleaseSysCache(row);
  return fits;
}

SqlError unusable(Relation table, int sqlstate, const std::string& name, const char* problem) {
  return SqlError(sqlstate, "the storage of history table " +
                                pg::quoted(RelationGetRelationName(table)) + " cannot be used")
      .detail("Relation " + pg::quoted(kStorageSchema + ('.' + name)) + " " + problem + ".")
      .table(RelationGetRelid(table));
}

SqlError misshapen(Relation table, const std::string& name) {
  return unusable(table, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, name,
                  "is not as asof_fdw made it")
      .hint("Let a restore in progress finish, or undo the change to the relation.");
}

Oid find_owned(Relation table, const std::string& name) {
  const Oid relid = find_in_storage_schema(name);
  if (!OidIsValid(relid)) {
    throw unusable(table, ERRCODE_UNDEFINED_TABLE, name, "does not exist")
        .hint("A dump of chosen tables or schemas must include the schema asof_storage.");
  }
  if (relation_owner(relid) != table->rd_rel->relowner) {
    throw unusable(table, ERRCODE_INSUFFICIENT_PRIVILEGE, name, "has another owner")
        .hint("A history table and its storage must have the same owner.");
  }
  return relid;
}

BackingTable resolve_table(Relation table, const std::string& name) {
  const Oid relid = find_owned(table, name);
  const Oid index = call([&] {
    Relation heap = relation_open(relid, AccessShareLock);
    const bool fits = heap->rd_rel->relkind == RELKIND_RELATION &&
                      heap->rd_rel->relam == HEAP_TABLE_AM_OID && RelationIsPermanent(heap) &&
                      has_backing_columns(heap);
    const Oid found = fits ? primary_key_of(heap) : InvalidOid;
    relation_close(heap, NoLock);
    return found;
  });
  if (!OidIsValid(index)) {
    throw misshapen(table, name);
  }
  return {relid, index};
}

}  // namespace

Backing resolve_backing(Relation table) {
  const std::string storage = storage_name_of(RelationGetRelid(table));
  if (storage.empty()) {
    throw SqlError(
        ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
        "history table " + pg::quoted(RelationGetRelationName(table)) + " has no storage")
        .hint("Create it again, with asof_fdw's event triggers enabled.")
        .table(RelationGetRelid(table));
  }
  const BackingNames names(storage);
  const Backing backing{resolve_table(table, names.log), resolve_table(table, names.blocks),
                        find_owned(table, names.sequence)};
  if (!call([&] { return counts_one_by_one(backing.sequence); })) {
    throw misshapen(table, names.sequence);
  }
  return backing;
}

bool has_stored_rows(Oid relid) {
  const Oid log = find_in_storage_schema(storage_relation_names(relid, storage_name_of(relid))[0]);
  if (relation_owner(log) != relation_owner(relid)) {
    return false;
  }
  return call([&] {
    if (get_rel_relkind(log) != RELKIND_RELATION) {
      return false;
    }
    Relation heap = table_open(log, AccessShareLock);
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    TableScanDesc scan = table_beginscan(heap, snapshot, 0, nullptr);
    TupleTableSlot* slot = table_slot_create(heap, nullptr);
    const bool found = table_scan_getnextslot(scan, ForwardScanDirection, slot);
    ExecDropSingleTupleTableSlot(slot);
    table_endscan(scan);
    UnregisterSnapshot(snapshot);
    table_close(heap, NoLock);
    return found;
  });
}

int64_t disk_bytes(const Backing& backing) {
  const auto size_of = [](const BackingTable& table) {
    return DatumGetInt64(DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(table.heap)));
  };
  return call([&] { return size_of(backing.log) + size_of(backing.blocks); });
}

void truncate_backing(const Backing& backing) {
  truncate_heaps({backing.log.heap, backing.blocks.heap});
}

void truncate_heaps(const std::vector<Oid>& heaps) {
  call([&] {
    List* opened = NIL;
    List* relids = NIL;
    List* logged = NIL;
    for (const Oid relid : heaps) {
      Relation heap = table_open(relid, AccessExclusiveLock);
      CheckTableNotInUse(heap, "TRUNCATE");
      opened = lappend(opened, heap);
      relids = lappend_oid(relids, relid);
      logged = RelationIsLogicallyLogged(heap) ? lappend_oid(logged, relid) : logged;
    }
    truncate_relations(opened, relids, logged);
    for (int i = 0; i < list_length(opened); ++i) {
      table_close(static_cast<Relation>(list_nth(opened, i)), NoLock);
    }
  });
}

}  // namespace asof::pg
