// Creating and altering row tables.
#pragma once

#include "pg/rows/layout.h"

namespace asof::pg {

// Runs CREATE FOREIGN TABLE as the user. The names in `more_columns` are quoted here.
Oid create_row_table(const TableKind& kind, const RangeVar* name,
                     const std::vector<KindColumn>& more_columns, Options options);
// A function's argument that names a new relation, as SQL would.
RangeVar* new_relation_name(Datum name);

// For the validator. False if the options are not those of a row table.
bool check_if_row_table(Datum options_array, Oid catalog);

// For the event triggers.
void set_up_row_table(Oid relid, const CreateForeignTableStmt& statement);
void before_altering_row_table(AlterTableStmt& statement);
void after_altering_row_table(const AlterTableStmt& statement);
void refuse_renamed_row_column(Oid relid);

}  // namespace asof::pg
