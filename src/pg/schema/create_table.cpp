#include "pg/rows/ddl.h"
#include "pg/schema/backing_lifecycle.h"
#include "pg/schema/backing_names.h"
#include "pg/schema/catalog.h"
#include "pg/schema/column_upkeep.h"
#include "pg/schema/commands.h"
#include "pg/schema/definition.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
}

namespace asof::pg {
namespace {

// InvalidOid if IF NOT EXISTS found a relation that an earlier transaction made.
Oid created_relation(const RangeVar* name) {
  return call([&] {
    const Oid relid = get_relname_relid(name->relname, RangeVarGetCreationNamespace(name));
    Relation relation = OidIsValid(relid) ? RelationIdGetRelation(relid) : nullptr;
    if (relation == nullptr) {
      return InvalidOid;
    }
    const bool is_new = relation->rd_createSubid == GetCurrentSubTransactionId();
    RelationClose(relation);
    return is_new ? relid : InvalidOid;
  });
}

// A child that declares no roles takes those of a parent that is a history table.
void inherit_roles(Oid relid, const RangeVar* parent_name) {
  const Oid parent = find_relation(parent_name);
  std::vector<Column> columns = columns_of(relid);
  if (!is_history_table(parent) ||
      std::ranges::any_of(columns, [](const Column& own) { return own.role != Role::kNone; })) {
    return;
  }
  for (const Column& inherited : columns_of(parent)) {
    const auto own = std::ranges::find(columns, inherited.name, &Column::name);
    if (own != columns.end()) {
      own->options.set(option::kRole, role_name(inherited.role));
      own->options.store_for_column(relid, own->attnum);
    }
  }
}

void set_up_new_table(Oid relid, const List* parents) {
  for (RangeVar* parent : pointers_in<RangeVar>(parents)) {
    inherit_roles(relid, parent);
  }
  const std::vector<Column> columns = columns_of(relid);
  Options options = Options::of_table(relid);
  refuse_internal_options(options);
  for (const Column& column : columns) {
    refuse_internal_options(column.options);
  }
  check_roles(relid, columns);
  // PARTITION OF has no syntax for column options, so a child's roles may come by ALTER.
  if (parents == NIL) {
    require_complete_roles(relid, columns);
  }

  options.set(option::kStorage, create_backing(relid));
  options.store_for_table(relid);
  assign_ids(relid);
  follow_types(relid);
}

}  // namespace

void after_create(const CreateForeignTableStmt& statement) {
  const Oid relid = created_relation(statement.base.relation);
  if (kind_of(relid) != nullptr) {
    set_up_row_table(relid, statement);
  }
  if (!is_history_table(relid)) {
    return;
  }
  if (call([&] { return get_rel_persistence(relid); }) == RELPERSISTENCE_TEMP) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, "a history table cannot be temporary")
        .hint("Create it in an ordinary schema.");
  }
  if (storage_name_of(relid).empty()) {
    set_up_new_table(relid, statement.base.inhRelations);
  } else {
    // A restore: the column options and the storage come as commands of their own.
    check_storage_claim(relid);
  }
  adopt_backing(relid);
}

}  // namespace asof::pg
