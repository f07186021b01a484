// What the event triggers do around each command that concerns history tables.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace asof::pg {

void after_create(const CreateForeignTableStmt& statement);

// These also see ALTER TYPE on a composite.
void before_alter(AlterTableStmt& statement);
void after_alter(const AlterTableStmt& statement);
void check_new_constraints(const AlterTableStmt& statement);

}  // namespace asof::pg
