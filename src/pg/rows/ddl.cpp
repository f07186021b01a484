#include "pg/rows/ddl.h"

#include <span>

#include "pg/schema/backing_lifecycle.h"
#include "pg/schema/backing_names.h"
#include "pg/schema/catalog.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/relation.h"
#include "access/reloptions.h"
#include "catalog/pg_foreign_table_d.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/ruleutils.h"
#include "utils/varlena.h"
}

namespace asof::pg {
namespace {

std::string identifier(const char* name) {
  return call([&] { return quote_identifier(name); });
}

std::string joined(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) {
    list += (list.empty() ? "" : ", ") + item;
  }
  return list;
}

std::string column_sql(const KindColumn& column) {
  return identifier(column.name) + ' ' + call([&] {
           return format_type_extended(column.type, -1,
                                       FORMAT_TYPE_FORCE_QUALIFY | FORMAT_TYPE_TYPEMOD_GIVEN);
         }) +
         (column.presence == KindColumn::kRequired ? " NOT NULL" : "");
}

// Columns of fixed width come first, widest first, so that scans reach them without parsing others.
int storage_rank(const KindColumn& column) {
  const int width = call([&] { return get_typlen(column.type); });
  return width < 0 ? 0 : -width - (column.presence == KindColumn::kRequired ? NAMEDATALEN : 0);
}

void add_heap_sql(const std::string& name, const KindHeap& heap, std::vector<KindColumn> columns,
                  std::vector<std::string>& statements) {
  const std::string table =
      call([&] { return quote_qualified_identifier(kStorageSchema, name.c_str()); });
  const auto key_of = [&](const KindIndex& index) {
    std::vector<std::string> names;
    names.reserve(index.columns.size());
    for (const int column : index.columns) {
      names.push_back(identifier(heap.columns[column].name));
    }
    names[0] += index.first_descends ? " DESC" : "";
    return '(' + joined(names) + ')';
  };
  std::erase_if(columns,
                [](const KindColumn& column) { return column.presence == KindColumn::kComputed; });
  std::ranges::stable_sort(columns, {}, storage_rank);
  std::vector<std::string> elements;
  std::ranges::transform(columns, std::back_inserter(elements), column_sql);
  elements.push_back("PRIMARY KEY " + key_of(heap.indexes[0]));
  statements.push_back("CREATE TABLE " + table + " (" + joined(elements) + ") USING heap");
  for (const KindIndex& index : std::span(heap.indexes).subspan(1)) {
    statements.push_back(
        "CREATE INDEX ON " + table + ' ' + key_of(index) +
        (index.only_where ? " WHERE " + identifier(heap.columns[*index.only_where].name) : ""));
  }
}

void create_row_storage(Oid relid, const TableKind& kind) {
  const std::string storage = choose_storage_name(relid);
  Relation table = call([&] { return relation_open(relid, NoLock); });
  std::vector<std::string> statements;
  for (const KindHeap& heap : kind.description.heaps) {
    add_heap_sql(heap_name(storage, heap), heap,
                 statements.empty() ? row_columns_of(table, kind) : heap.columns, statements);
  }
  call([&] { relation_close(table, NoLock); });
  Options options = Options::of_table(relid);
  options.set(option::kStorage, storage);
  options.set(option::kFormat, std::string(kRowFormat));
  options.store_for_table(relid);
  create_heaps(relid, statements);
}

SqlError cannot(const char* action, Oid relid) {
  return SqlError(ERRCODE_FEATURE_NOT_SUPPORTED,
                  std::string("cannot ") + action + " " + pg::quoted(relation_name(relid)))
      .hint("Keep further facts in a table of your own, and join it.")
      .table(relid);
}

void check_option_changes(Oid relid, const List* changes, bool is_row_table) {
  for (const DefElem* change : pointers_in<DefElem>(changes)) {
    if (is_row_table ? change->defname != option::kWrittenBy : change->defname == option::kKind) {
      throw SqlError(ERRCODE_FDW_INVALID_OPTION_NAME, "cannot change option " +
                                                          pg::quoted(change->defname) + " of " +
                                                          pg::quoted(relation_name(relid)))
          .hint("It is fixed when the table is made. Make a new table.");
    }
  }
}

}  // namespace

Oid create_row_table(const TableKind& kind, const RangeVar* name,
                     const std::vector<KindColumn>& more_columns, Options options) {
  std::vector<std::string> columns;
  for (const auto* list : {&kind.description.heaps[0].columns, &more_columns}) {
    for (const KindColumn& column : *list) {
      columns.push_back(column_sql(column) + (column.default_value
                                                  ? std::string(" DEFAULT ") + column.default_value
                                                  : ""));
    }
  }
  options.set(option::kKind, kind.description.name);
  std::vector<std::string> settings;
  for (const auto& setting : options) {
    settings.push_back(identifier(setting.first.c_str()) + ' ' +
                       call([&] { return quote_literal_cstr(setting.second.c_str()); }));
  }
  const Oid schema = call([&] { return RangeVarGetCreationNamespace(name); });
  const char* table =
      call([&] { return quote_qualified_identifier(get_namespace_name(schema), name->relname); });
  const std::string sql = std::string("CREATE FOREIGN TABLE ") + table + " (" + joined(columns) +
                          ") SERVER asof OPTIONS (" + joined(settings) + ")";
  return call([&] {
    SPI_connect();
    SPI_execute(sql.c_str(), false, 0);
    SPI_finish();
    return get_relname_relid(name->relname, schema);
  });
}

RangeVar* new_relation_name(Datum name) {
  return call(
      [&] { return makeRangeVarFromNameList(textToQualifiedNameList(DatumGetTextPP(name))); });
}

bool check_if_row_table(Datum options_array, Oid catalog) {
  const Options options(call([&] { return untransformRelOptions(options_array); }));
  if (catalog != ForeignTableRelationId || !options.has(option::kKind)) {
    return false;
  }
  const TableKind& kind = kind_named(options.get(option::kKind));
  for (const auto& [name, value] : options) {
    const bool is_common = name == option::kKind || name == option::kFormat ||
                           (name == option::kWrittenBy && !kind.description.commands.empty()) ||
                           (name == option::kStorage && value.size() <= kMaxStorageNameSize);
    if (!is_common && !kind.check_option(name, value)) {
      throw SqlError(ERRCODE_FDW_INVALID_OPTION_NAME,
                     "invalid option " + pg::quoted(name) + " for " + kind.description.noun)
          .hint("Leave the option out.");
    }
  }
  return true;
}

void set_up_row_table(Oid relid, const CreateForeignTableStmt& statement) {
  const TableKind& kind = *kind_of(relid);
  if (kind.description.only_in_extension && !creating_extension) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED,
                   std::string("only asof_fdw can make ") + kind.description.noun)
        .hint("Use the one in the schema asof.");
  }
  if (call([&] { return get_rel_persistence(relid); }) == RELPERSISTENCE_TEMP) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED,
                   kind.description.noun + std::string(" cannot be temporary"))
        .hint("Create it in an ordinary schema.");
  }
  if (statement.base.inhRelations != NIL) {
    throw cannot("give a parent to", relid);
  }
  if (storage_name_of(relid).empty()) {
    create_row_storage(relid, kind);
  } else {
    check_storage_claim(relid);  // a restore: the heaps come as commands of their own
  }
  adopt_backing(relid);
}

void before_altering_row_table(AlterTableStmt& statement) {
  if (const Oid relid = find_relation(statement.relation); kind_of(relid) != nullptr) {
    // The command's own first step, which checks that the user owns the table.
    call([&] { AlterTableLookupRelation(&statement, AlterTableGetLockLevel(statement.cmds)); });
    // Afterwards nothing else would show that the storage had the table's old owner.
    adopt_backing(relid);
  }
}

void after_altering_row_table(const AlterTableStmt& statement) {
  const Oid relid = find_relation(statement.relation);
  const bool is_row_table = kind_of(relid) != nullptr;
  for (const AlterTableCmd* command : pointers_in<AlterTableCmd>(statement.cmds)) {
    const AlterTableType type = command->subtype;
    if (type == AT_GenericOptions && is_table_of_wrapper(relid)) {
      check_option_changes(relid, castNode(List, command->def), is_row_table);
    } else if (type == AT_AttachPartition) {
      const Oid partition = find_relation(castNode(PartitionCmd, command->def)->name);
      if (kind_of(partition) != nullptr) {
        throw cannot("give a parent to", partition);
      }
    } else if (!is_row_table) {
      continue;
    } else if (type == AT_AddInherit) {
      throw cannot("give a parent to", relid);
    } else if (type == AT_AddColumn || type == AT_DropColumn || type == AT_AlterColumnType ||
               type == AT_DropNotNull) {
      throw cannot("change the columns of", relid);
    } else if (type == AT_ChangeOwner) {
      follow_owner(relid);
      adopt_backing(relid);
    }
  }
}

void refuse_renamed_row_column(Oid relid) {
  if (kind_of(relid) != nullptr) {
    throw cannot("change the columns of", relid);
  }
}

}  // namespace asof::pg
