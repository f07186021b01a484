// The entry points of the event triggers, which the install script limits by command tag.
#include "pg/rows/ddl.h"
#include "pg/schema/backing_lifecycle.h"
#include "pg/schema/backing_names.h"
#include "pg/schema/catalog.h"
#include "pg/schema/column_upkeep.h"
#include "pg/schema/commands.h"
#include "pg/schema/definition.h"
#include "pg/schema/lists.h"

extern "C" {
#include "commands/event_trigger.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
}

namespace asof::pg {
namespace {

// Null under pg_upgrade, which brings the catalogs over exactly as they were.
Node* statement_of(FunctionCallInfo fcinfo) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
    throw SqlError(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED,
                   "function was not called by an event trigger");
  }
  return IsBinaryUpgrade ? nullptr : castNode(EventTriggerData, fcinfo->context)->parsetree;
}

// Without CASCADE, a table takes a foreign table along only as its partition.
bool may_drop_history_table(const DropStmt& statement) {
  if (statement.behavior == DROP_CASCADE || statement.removeType == OBJECT_FOREIGN_TABLE ||
      statement.removeType == OBJECT_EXTENSION) {
    return true;
  }
  return statement.removeType == OBJECT_TABLE &&
         std::ranges::any_of(pointers_in<List>(statement.objects), [](List* name) {
           const Oid relid = find_relation(call([&] { return makeRangeVarFromNameList(name); }));
           return call([&] { return get_rel_relkind(relid); }) == RELKIND_PARTITIONED_TABLE;
         });
}

// PostgreSQL would refuse it too, but without saying what to do.
void refuse_create_index(const IndexStmt& statement) {
  if (const Oid relid = find_relation(statement.relation); is_history_table(relid)) {
    throw SqlError(ERRCODE_WRONG_OBJECT_TYPE,
                   "cannot use CREATE INDEX on history table " + pg::quoted(relation_name(relid)))
        .hint("Its key is indexed already. For other columns, call asof.create_index.");
  }
}

void before_command(Node* statement) {
  if (IsA(statement, IndexStmt)) {
    refuse_create_index(*castNode(IndexStmt, statement));
  } else if (IsA(statement, AlterTableStmt)) {
    before_alter(*castNode(AlterTableStmt, statement));
    before_altering_row_table(*castNode(AlterTableStmt, statement));
  } else if (IsA(statement, DropOwnedStmt) ||
             (IsA(statement, DropStmt) && may_drop_history_table(*castNode(DropStmt, statement)))) {
    // pg_upgrade loses the dependencies, and fires no trigger that could record them again.
    std::ranges::for_each(all_tables_of_wrapper(), adopt_backing);
  }
}

void follow_change(const std::vector<Oid>& types, const char* old_name, const char* new_name) {
  MemberChanges changes;
  if (old_name != nullptr) {
    changes.rename = {old_name, new_name};
  }
  for (const Oid relid : lock_tables_using(types)) {
    follow_types(relid, changes);
  }
}

void after_alter_enum(const AlterEnumStmt& statement) {
  const Oid type =
      call([&] { return typenameTypeId(nullptr, makeTypeNameFromNameList(statement.typeName)); });
  follow_change({type}, statement.oldVal, statement.newVal);
}

void after_rename(const RenameStmt& statement) {
  if (statement.renameType != OBJECT_COLUMN && statement.renameType != OBJECT_ATTRIBUTE) {
    return;
  }
  if (const Oid relid = find_relation(statement.relation); OidIsValid(relid)) {
    refuse_renamed_row_column(relid);
    follow_change(row_types_of(with_descendants(relid, NoLock)), statement.subname,
                  statement.newname);
  }
}

void after_command(Node* statement) {
  switch (nodeTag(statement)) {
    case T_CreateForeignTableStmt:
      after_create(*castNode(CreateForeignTableStmt, statement));
      break;
    case T_CreateStmt:
      if (const RangeVar* name = castNode(CreateStmt, statement)->relation;
          names_storage_schema(name)) {
        offer_for_adoption(name->relname);
      }
      break;
    case T_AlterTableStmt:
      after_altering_row_table(*castNode(AlterTableStmt, statement));
      after_alter(*castNode(AlterTableStmt, statement));
      check_new_constraints(*castNode(AlterTableStmt, statement));
      break;
    case T_AlterEnumStmt:
      after_alter_enum(*castNode(AlterEnumStmt, statement));
      break;
    case T_RenameStmt:
      after_rename(*castNode(RenameStmt, statement));
      break;
    default:
      break;
  }
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_before_ddl) {
  if (Node* statement = asof::pg::statement_of(fcinfo)) {
    asof::pg::before_command(statement);
  }
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_after_ddl) {
  if (Node* statement = asof::pg::statement_of(fcinfo)) {
    asof::pg::after_command(statement);
  }
  PG_RETURN_VOID();
}
