// ALTER never gives stored bytes another meaning: what would is refused while there are any.
#include "pg/index/table_index.h"
#include "pg/schema/backing.h"
#include "pg/schema/backing_lifecycle.h"
#include "pg/schema/backing_names.h"
#include "pg/schema/catalog.h"
#include "pg/schema/column_upkeep.h"
#include "pg/schema/commands.h"
#include "pg/schema/definition.h"
#include "pg/schema/lists.h"
#include "pg/storage/added_column.h"

extern "C" {
#include "access/relation.h"
#include "catalog/heap.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

// The subcommands that matter to history tables. All of them lock exclusively.
struct Alteration {
  explicit Alteration(const AlterTableStmt& statement) {
    for (const AlterTableCmd* command : pointers_in<AlterTableCmd>(statement.cmds)) {
      switch (command->subtype) {
        case AT_AddColumn:
          added.push_back(castNode(ColumnDef, command->def));
          break;
        case AT_DropColumn:
          dropped.emplace_back(command->name);
          break;
        case AT_ColumnDefault:
          new_defaults.emplace_back(command->name);
          break;
        case AT_AlterColumnType:
          retyped.emplace_back(command->name);
          break;
        case AT_AlterColumnGenericOptions:
        case AT_GenericOptions:
          option_changes.push_back(command);
          break;
        case AT_ChangeOwner:
          changes_owner = true;
          break;
        default:
          break;
      }
    }
  }

  bool changes_columns() const { return !added.empty() || !dropped.empty() || !retyped.empty(); }
  bool matters() const { return changes_columns() || !option_changes.empty() || changes_owner; }

  std::vector<const ColumnDef*> added;
  std::vector<std::string> dropped;
  std::vector<std::string> retyped;
  std::vector<std::string> new_defaults;
  std::vector<const AlterTableCmd*> option_changes;
  bool changes_owner = false;
};

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// Only changes of columns reach a table's children.
std::vector<Oid> affected_relations(Oid relid, const AlterTableStmt& statement,
                                    const Alteration& alteration) {
  return statement.relation->inh && alteration.changes_columns()
             ? with_descendants(relid, AccessExclusiveLock)
             : std::vector{relid};
}

void refuse_if_rows_stored(Oid relid, const std::string& action) {
  if (has_stored_rows(relid)) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, "cannot " + action + " while history table " +
                                                      pg::quoted(relation_name(relid)) +
                                                      " has rows")
        .hint(
            "Create a new history table and copy the rows with INSERT ... SELECT, or TRUNCATE this "
            "one first.")
        .table(relid);
  }
}

void check_option_change(Oid relid, const AlterTableCmd& command) {
  const std::vector<Column> columns = columns_of(relid);
  const auto column = std::ranges::find(columns, command.name ? command.name : "", &Column::name);
  const bool being_restored = column != columns.end() && column->id == 0;
  if (being_restored) {
    return;
  }
  for (const DefElem* change : pointers_in<DefElem>(castNode(List, command.def))) {
    refuse_if_internal(change->defname);
    if (command.name != nullptr && change->defname == option::kRole) {
      refuse_if_rows_stored(relid, "change the role of column " + pg::quoted(command.name));
    }
  }
}

// PostgreSQL takes OPTIONS (retain '9') for ADD, and would refuse it the second time.
void let_options_be_replaced(Oid relid, const AlterTableCmd& command) {
  if (command.subtype == AT_GenericOptions) {
    const Options present = Options::of_table(relid);
    for (DefElem* change : pointers_in<DefElem>(castNode(List, command.def))) {
      if (change->defaction == DEFELEM_UNSPEC && present.has(change->defname)) {
        change->defaction = DEFELEM_SET;
      }
    }
  }
}

void check_column_changes(Oid relid, const Alteration& alteration) {
  for (const ColumnDef* column : alteration.added) {
    refuse_internal_options(Options(column->fdwoptions));
  }
  for (const Column& column : columns_of(relid)) {
    if (column.role == Role::kValid) {
      continue;
    }
    if (contains(alteration.retyped, column.name)) {
      refuse_if_rows_stored(relid, "change the type of column " + pg::quoted(column.name));
    }
    if (contains(alteration.dropped, column.name) && column.role != Role::kNone) {
      refuse_if_rows_stored(
          relid, "drop " + role_name(column.role) + " column " + pg::quoted(column.name));
    }
  }
}

// As ADD COLUMN gave it, before SET DEFAULT in the same statement replaced it; or null.
Node* raw_default_of(const Alteration& alteration, const std::string& name) {
  for (const ColumnDef* added : alteration.added) {
    for (const Constraint* constraint : pointers_in<Constraint>(added->constraints)) {
      if (added->colname == name && constraint->contype == CONSTR_DEFAULT) {
        return constraint->raw_expr;
      }
    }
  }
  return nullptr;
}

// What a plain table's rows would get in the new column.
Expr* value_for_stored_rows(Relation table, const Alteration& alteration, const Column& column) {
  const bool replaced = contains(alteration.new_defaults, column.name);
  Node* raw = raw_default_of(alteration, column.name);
  const int32 typmod = TupleDescAttr(RelationGetDescr(table), column.attnum - 1)->atttypmod;
  return call([&] {
    Node* value = !replaced        ? build_column_default(table, column.attnum)
                  : raw != nullptr ? cookDefault(make_parsestate(nullptr),
                                                 static_cast<Node*>(copyObjectImpl(raw)),
                                                 column.type, typmod, column.name.c_str(), '\0')
                                   : get_typdefault(column.type);
    // A domain may refuse NULL.
    value = value != nullptr ? value
                             : reinterpret_cast<Node*>(
                                   makeNullConst(getBaseType(column.type), -1, column.collation));
    return reinterpret_cast<Expr*>(coerce_to_target_type(nullptr, value, exprType(value),
                                                         column.type, typmod, COERCION_ASSIGNMENT,
                                                         COERCE_IMPLICIT_CAST, -1));
  });
}

void finish_alteration(Oid relid, const Alteration& alteration) {
  const std::vector<Column> columns = columns_of(relid);
  check_roles(relid, columns);
  check_indexed_columns(relid, columns);
  std::vector<Column> added;
  for (const Column& column : columns) {
    if (column.id == 0 && !alteration.added.empty() && column.role != Role::kValid) {
      if (column.role != Role::kNone) {
        refuse_if_rows_stored(
            relid, "add " + role_name(column.role) + " column " + pg::quoted(column.name));
      }
      added.push_back(column);
    }
    if (contains(alteration.retyped, column.name)) {
      reset_shape(relid, column);
    }
  }
  if (!alteration.added.empty()) {
    assign_ids(relid);
  }
  follow_types(relid);
  if (alteration.changes_owner) {
    follow_owner(relid);
    adopt_backing(relid);
  }
  if (!added.empty() && has_stored_rows(relid)) {
    Relation table = call([&] { return relation_open(relid, NoLock); });
    for (const Column& column : added) {
      fill_added_column(table, column.attnum, value_for_stored_rows(table, alteration, column));
    }
    call([&] { relation_close(table, NoLock); });
  }
}

}  // namespace

void before_alter(AlterTableStmt& statement) {
  const Alteration alteration(statement);
  if (!alteration.matters()) {
    return;
  }
  // The command's own first step, so it refuses and waits for nothing that the command would not.
  const Oid named = call([&] { return AlterTableLookupRelation(&statement, AccessExclusiveLock); });
  if (!OidIsValid(named)) {
    return;
  }
  if (is_history_table(named)) {
    for (const AlterTableCmd* command : alteration.option_changes) {
      check_option_change(named, *command);
      let_options_be_replaced(named, *command);
    }
    // Afterwards nothing else would show that the storage had the table's old owner.
    adopt_backing(named);
  }
  if (!alteration.changes_columns()) {
    return;
  }

  const std::vector<Oid> relids = affected_relations(named, statement, alteration);
  for (const Oid relid : relids) {
    if (is_history_table(relid)) {
      check_column_changes(relid, alteration);
    }
  }
  for (const Oid user : lock_tables_using(row_types_of(relids))) {
    if (!alteration.retyped.empty()) {
      refuse_if_rows_stored(user,
                            "change the type of attribute " + pg::quoted(alteration.retyped[0]));
    }
    // Retires what DROP ... CASCADE took, before a new attribute can take its name.
    follow_types(user);
  }
}

void after_alter(const AlterTableStmt& statement) {
  const Alteration alteration(statement);
  const Oid named = alteration.matters() ? find_relation(statement.relation) : InvalidOid;
  if (!OidIsValid(named)) {
    return;
  }
  const std::vector<Oid> relids = affected_relations(named, statement, alteration);
  for (const Oid relid : relids) {
    if (is_history_table(relid)) {
      finish_alteration(relid, alteration);
    }
  }
  if (alteration.changes_owner && names_storage_schema(statement.relation)) {
    offer_for_adoption(statement.relation->relname);
  }
  if (!alteration.changes_columns()) {
    return;
  }

  MemberChanges changes{.rename = {}, .replaced = {}, .replaced_in = row_types_of(relids)};
  for (const ColumnDef* column : alteration.added) {
    if (contains(alteration.dropped, column->colname)) {
      changes.replaced.emplace_back(column->colname);
    }
  }
  for (const Oid user : lock_tables_using(changes.replaced_in)) {
    follow_types(user, changes);
  }
}

}  // namespace asof::pg
