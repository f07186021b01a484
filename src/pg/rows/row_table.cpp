#include "pg/rows/row_table.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/objectaddress.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// Calls PostgreSQL unguarded. A privilege on every column counts as one on the table.
void require_privilege(Oid relid, AclMode privilege) {
  AclResult result = pg_class_aclcheck(relid, GetUserId(), privilege);
  if (result != ACLCHECK_OK && (privilege & ACL_ALL_RIGHTS_COLUMN) != 0) {
    result = pg_attribute_aclcheck_all(relid, GetUserId(), privilege, ACLMASK_ALL);
  }
  if (result != ACLCHECK_OK) {
    aclcheck_error(result, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
  }
}

std::string naming_hint(const TableKind& kind) {
  return std::string("Name ") + kind.description.noun + ".";
}

SqlError missing(Oid relid, const TableKind& kind) {
  return SqlError(ERRCODE_UNDEFINED_TABLE,
                  "relation with OID " + std::to_string(relid) + " does not exist")
      .hint(naming_hint(kind));
}

void require_kind(Oid relid, const TableKind& kind) {
  if (kind_of(relid) == &kind) {
    return;
  }
  const char* name = call([&] { return get_rel_name(relid); });
  if (name == nullptr) {
    throw missing(relid, kind);
  }
  throw SqlError(ERRCODE_WRONG_OBJECT_TYPE, pg::quoted(name) + " is not " + kind.description.noun)
      .hint(naming_hint(kind));
}

}  // namespace

bool TableKind::insert(RowTable& table, TableRow row, bool /*on_conflict_do_nothing*/) const {
  table.rows().insert(row);
  return true;
}

bool TableKind::computes() const {
  return std::ranges::count(description.heaps[0].columns, KindColumn::kComputed,
                            &KindColumn::presence) > 0;
}

RowTable::RowTable(Relation table, Snapshot snapshot, MemoryContext context)
    : table_(table), snapshot_(snapshot) {
  call([&] { RelationIncrementReferenceCount(table); });
  open_heaps(context);
}

RowTable::RowTable(Oid relid, const TableKind& kind, AclMode needed, LOCKMODE lock)
    : writes_for_function_(lock != AccessShareLock) {
  // Both checks come before the lock, which would let anyone hold up any table's users.
  require_kind(relid, kind);
  call([&] {
    for (const AclMode privilege : {ACL_SELECT, ACL_INSERT, ACL_UPDATE, ACL_DELETE}) {
      if ((needed & privilege) != 0) {
        require_privilege(relid, privilege);
      }
    }
    if (writes_for_function_) {
      PreventCommandIfReadOnly(psprintf("a write to %s", kind.description.noun));
    }
    table_ = try_relation_open(relid, lock);
    if (writes_for_function_) {
      CommandCounterIncrement();
    }
    snapshot_ =
        writes_for_function_ ? RegisterSnapshot(GetTransactionSnapshot()) : GetActiveSnapshot();
  });
  if (table_ == nullptr) {
    throw missing(relid, kind);
  }
  open_heaps(CurrentMemoryContext);
}

void RowTable::open_heaps(MemoryContext context) {
  layout_ = layout_of(table_);
  for (const HeapLayout& heap : layout_->heaps) {
    heaps_.emplace_back(heap, context);
  }
}

void RowTable::show_writes() {
  call([&] {
    UnregisterSnapshot(snapshot_);
    CommandCounterIncrement();
    snapshot_ = RegisterSnapshot(GetTransactionSnapshot());
  });
}

void RowTable::close() {
  std::ranges::for_each(heaps_, &RowHeap::close);
  call([&] {
    relation_close(table_, NoLock);
    if (writes_for_function_) {
      UnregisterSnapshot(snapshot_);
      CommandCounterIncrement();
    }
  });
}

}  // namespace asof::pg
