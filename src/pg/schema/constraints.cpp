// PostgreSQL takes a foreign table's new constraint on trust, and plans by it. So the rows that a
// history table already has are checked here.
#include "pg/rows/layout.h"
#include "pg/schema/backing.h"
#include "pg/schema/catalog.h"
#include "pg/schema/commands.h"
#include "pg/schema/definition.h"
#include "pg/schema/lists.h"
#include "pg/versions/relations.h"

extern "C" {
#include "access/relation.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// The next two call PostgreSQL unguarded.

const char* deparse(Relation table, void* expression) {
  List* context = deparse_context_for(RelationGetRelationName(table), RelationGetRelid(table));
  return deparse_expression(static_cast<Node*>(expression), context, false, false);
}

bool is_false_for_some_row(Relation table, const char* condition) {
  // OFFSET keeps the planner from refuting the condition by the very constraint in question.
  const char* sql = psprintf(
      "SELECT FROM (SELECT %s FROM ONLY %s OFFSET 0) checked (holds) WHERE NOT holds", condition,
      quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
                                 RelationGetRelationName(table)));
  SPI_connect();
  // Rows committed since the transaction's snapshot count too.
  const int status = SPI_execute_snapshot(SPI_prepare(sql, 0, nullptr), nullptr, nullptr,
                                          GetLatestSnapshot(), InvalidSnapshot, true, false, 1);
  if (status != SPI_OK_SELECT) {
    elog(ERROR, "could not check stored rows: %s", SPI_result_code_string(status));
  }
  const bool found = SPI_processed > 0;
  SPI_finish();
  return found;
}

void require_of_all_rows(Relation table, const char* condition, int sqlstate,
                         const std::string& constraint) {
  if (call([&] { return is_false_for_some_row(table, condition); })) {
    throw SqlError(sqlstate,
                   constraint + (kind_of(RelationGetRelid(table)) ? " of " : " of history table ") +
                       pg::quoted(RelationGetRelationName(table)) + " is violated by some row")
        .table(RelationGetRelid(table));
  }
}

void check_constraints(Relation table) {
  // A copy, since a query may rebuild the relation's own.
  TupleDesc columns = call([&] { return CreateTupleDescCopyConstr(RelationGetDescr(table)); });
  for (int i = 0; i < columns->natts; ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(columns, i);
    if (has_valid_not_null(columns, i)) {
      // IS NOT NULL would look inside a composite.
      const char* condition = call([&] {
        return psprintf("pg_catalog.num_nulls(%s) OPERATOR(pg_catalog.=) 0",
                        quote_identifier(NameStr(column.attname)));
      });
      require_of_all_rows(table, condition, ERRCODE_NOT_NULL_VIOLATION,
                          "NOT NULL on column " + pg::quoted(NameStr(column.attname)));
    }
  }
  for (int i = 0; columns->constr != nullptr && i < columns->constr->num_check; ++i) {
    const ConstrCheck& check = columns->constr->check[i];
    if (check.ccvalid) {
      require_of_all_rows(table, call([&] { return deparse(table, stringToNode(check.ccbin)); }),
                          ERRCODE_CHECK_VIOLATION, "check constraint " + pg::quoted(check.ccname));
    }
  }
}

void check_partition_bounds(Relation table) {
  if (Expr* bounds = call([&] { return get_partition_qual_relid(RelationGetRelid(table)); })) {
    require_of_all_rows(table, call([&] { return deparse(table, bounds); }),
                        ERRCODE_CHECK_VIOLATION, "partition constraint");
  }
}

// A plain table would be rewritten.
void refuse_new_expression(Relation table) {
  throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED,
                 "cannot change a generated column's expression while " +
                     pg::quoted(RelationGetRelationName(table)) + " has rows")
      .hint("Drop the column and add it again with the new expression.")
      .table(RelationGetRelid(table));
}

void check_tables(const RangeVar* name, void (*check)(Relation)) {
  const Oid named = find_relation(name);
  if (!OidIsValid(named)) {
    return;
  }
  for (const Oid relid :
       name->inh ? with_descendants(named, AccessShareLock) : std::vector{named}) {
    if (is_table_of_wrapper(relid) && has_stored_rows(relid)) {
      Relation table = call([&] { return relation_open(relid, AccessShareLock); });
      check(table);
      call([&] { relation_close(table, NoLock); });
    }
  }
}

bool binds_stored_rows(const Constraint* constraint) {
  return (constraint->contype == CONSTR_CHECK || constraint->contype == CONSTR_NOTNULL) &&
         !constraint->skip_validation;
}

bool adds_constraint(const AlterTableCmd* command) {
  switch (command->subtype) {
    case AT_SetNotNull:
    case AT_ValidateConstraint:
      return true;
    case AT_AddConstraint:
      return binds_stored_rows(castNode(Constraint, command->def));
    case AT_AddColumn:
      return std::ranges::any_of(
          pointers_in<Constraint>(castNode(ColumnDef, command->def)->constraints),
          binds_stored_rows);
    default:
      return false;
  }
}

}  // namespace

void check_new_constraints(const AlterTableStmt& statement) {
  const auto commands = pointers_in<AlterTableCmd>(statement.cmds);
  if (std::ranges::any_of(commands, adds_constraint)) {
    check_tables(statement.relation, check_constraints);
  }
  for (const AlterTableCmd* command : commands) {
    if (command->subtype == AT_AttachPartition) {
      check_tables(castNode(PartitionCmd, command->def)->name, check_partition_bounds);
    } else if (is_set_expression(*command)) {
      check_tables(statement.relation, refuse_new_expression);
    }
  }
}

}  // namespace asof::pg
