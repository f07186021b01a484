// Keeps what exposes a table right through ALTER, COMMENT and DROP.
#include <map>

#include "pg/expose/expose.h"
#include "pg/schema/catalog.h"
#include "pg/schema/definition.h"
#include "pg/schema/lists.h"

extern "C" {
#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

// From a command's start to its end. A command that failed leaves an entry, which the next one at
// its address replaces.
std::map<const Node*, std::vector<Exposure>> affected;

// Null under pg_upgrade, which brings the catalogs over exactly as they were.
Node* statement_of(FunctionCallInfo fcinfo) {
  return CALLED_AS_EVENT_TRIGGER(fcinfo) && !IsBinaryUpgrade
             ? castNode(EventTriggerData, fcinfo->context)->parsetree
             : nullptr;
}

std::vector<Exposure> exposures_of(const std::vector<Oid>& tables) {
  std::vector<Exposure> exposures;
  for (const Oid table : tables) {
    if (std::optional<Exposure> exposure = Exposure::of(table)) {
      exposures.push_back(std::move(*exposure));
    }
  }
  return exposures;
}

// If there are any, it checks and locks as the command is about to.
std::vector<Exposure> exposures_under(const RangeVar* name, bool with_children) {
  const auto family = [&](Oid relid, LOCKMODE mode) {
    return with_children ? with_descendants(relid, mode) : std::vector{relid};
  };
  const Oid unlocked = name != nullptr ? find_relation(name) : InvalidOid;
  if (!OidIsValid(unlocked) || std::ranges::none_of(family(unlocked, NoLock), is_history_table)) {
    return {};
  }
  const Oid relid = call([&] {
    return RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
                                    RangeVarCallbackOwnsRelation, nullptr);
  });
  return OidIsValid(relid) ? exposures_of(family(relid, AccessExclusiveLock))
                           : std::vector<Exposure>();
}

bool has_command(const AlterTableStmt& statement, std::initializer_list<AlterTableType> types) {
  return std::ranges::any_of(pointers_in<AlterTableCmd>(statement.cmds), [&](const auto* command) {
    return std::ranges::count(types, command->subtype) > 0;
  });
}

bool drops_column_with_cascade(Node* statement) {
  return IsA(statement, AlterTableStmt) &&
         std::ranges::any_of(pointers_in<AlterTableCmd>(castNode(AlterTableStmt, statement)->cmds),
                             [](const auto* command) {
                               return command->subtype == AT_DropColumn &&
                                      command->behavior == DROP_CASCADE;
                             });
}

std::vector<Exposure> before_alter(const AlterTableStmt& statement) {
  const bool takes_columns = has_command(statement, {AT_DropColumn, AT_AlterColumnType});
  const bool changes_columns = takes_columns || has_command(statement, {AT_AddColumn});
  if (!changes_columns && !has_command(statement, {AT_ChangeOwner, AT_AlterColumnGenericOptions})) {
    return {};
  }
  std::vector<Exposure> exposures =
      exposures_under(statement.relation, changes_columns && statement.relation->inh);
  if (takes_columns) {
    std::ranges::for_each(exposures, &Exposure::release_columns);
  }
  return exposures;
}

void before_drop(const DropStmt& statement) {
  const bool cascade = statement.behavior == DROP_CASCADE;
  for (List* name : pointers_in<List>(statement.objects)) {
    for (const Exposure& exposure :
         exposures_under(call([&] { return makeRangeVarFromNameList(name); }), true)) {
      exposure.drop(cascade);
    }
  }
}

// The functions' bodies name the schema.
void after_renaming_schema(const char* name) {
  const Oid schema = call([&] { return get_namespace_oid(name, false); });
  std::vector<Oid> tables = all_tables_of_wrapper();
  std::erase_if(tables, [&](Oid table) {
    const Oid owner = relation_owner(table);
    return call([&] {
      return get_rel_namespace(table) != schema || !has_privs_of_role(GetUserId(), owner);
    });
  });
  for (const Exposure& exposure : exposures_of(tables)) {
    exposure.follow_table();
  }
}

// COMMENT replaces the whole text, smart comments included.
void after_comment(const CommentStmt& statement) {
  const bool is_column = statement.objtype == OBJECT_COLUMN;
  if (!is_column && statement.objtype != OBJECT_FOREIGN_TABLE && statement.objtype != OBJECT_VIEW) {
    return;
  }
  const List* name = castNode(List, statement.object);
  const Oid relid = find_relation(call([&] {
    return makeRangeVarFromNameList(
        list_truncate(list_copy(name), list_length(name) - (is_column ? 1 : 0)));
  }));
  const std::optional<Exposure> exposure =
      is_column ? Exposure::of(relid) : Exposure::of_table_or_view(relid);
  if (exposure && is_column) {
    exposure->copy_column_comment(strVal(llast(name)));
  } else if (exposure) {
    exposure->tag(relid);
  }
}

std::vector<Exposure> before_command(Node* statement) {
  switch (nodeTag(statement)) {
    case T_AlterTableStmt:
      return before_alter(*castNode(AlterTableStmt, statement));
    case T_AlterObjectSchemaStmt:
      return exposures_under(castNode(AlterObjectSchemaStmt, statement)->relation, false);
    case T_RenameStmt: {
      const RenameStmt& rename = *castNode(RenameStmt, statement);
      return exposures_under(rename.relation, rename.renameType == OBJECT_COLUMN);
    }
    case T_DropStmt:
      before_drop(*castNode(DropStmt, statement));
      return {};
    default:
      return {};
  }
}

}  // namespace
}  // namespace asof::pg

using namespace asof::pg;

ASOF_SQL_FUNCTION(asof_expose_before_ddl) {
  if (Node* statement = statement_of(fcinfo)) {
    affected.erase(statement);
    if (std::vector<Exposure> exposures = before_command(statement); !exposures.empty()) {
      affected[statement] = std::move(exposures);
    }
  }
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_expose_after_ddl) {
  Node* statement = statement_of(fcinfo);
  const RenameStmt* rename = statement != nullptr && IsA(statement, RenameStmt)
                                 ? castNode(RenameStmt, statement)
                                 : nullptr;
  if (rename != nullptr && rename->renameType == OBJECT_SCHEMA) {
    after_renaming_schema(rename->newname);
  } else if (statement != nullptr && IsA(statement, CommentStmt)) {
    after_comment(*castNode(CommentStmt, statement));
  } else if (const auto entry = affected.extract(statement)) {
    for (const Exposure& exposure : entry.mapped()) {
      if (rename != nullptr && rename->renameType == OBJECT_COLUMN) {
        exposure.rename_column(rename->subname, rename->newname);
      }
      exposure.follow_table(drops_column_with_cascade(statement));
    }
  }
  PG_RETURN_VOID();
}
