// The functions on relations and locks that differ between versions. All call PostgreSQL unguarded.
#pragma once

#include "pg/boundary/postgres.h"

extern "C" {
#include "catalog/pg_class.h"
#include "commands/tablecmds.h"
#include "nodes/parsenodes.h"
#include "storage/lock.h"
#include "utils/acl.h"
}

namespace asof::pg {

inline auto file_of(Relation relation) {
#if PG_VERSION_NUM >= 160000
  return relation->rd_locator;
#else
  return relation->rd_node;
#endif
}

inline bool owns_relation(Oid user, Oid relid) {
#if PG_VERSION_NUM >= 160000
  return object_ownercheck(RelationRelationId, relid, user);
#else
  return pg_class_ownercheck(relid, user);
#endif
}

// From PostgreSQL 18, NOT NULL may be NOT VALID.
inline bool has_valid_not_null(TupleDesc columns, int index) {
#if PG_VERSION_NUM >= 180000
  return TupleDescCompactAttr(columns, index)->attnullability == ATTNULLABLE_VALID;
#else
  return TupleDescAttr(columns, index)->attnotnull;
#endif
}

inline bool is_set_expression([[maybe_unused]] const AlterTableCmd& command) {
#if PG_VERSION_NUM >= 170000
  return command.subtype == AT_SetExpression;
#else
  return false;
#endif
}

inline void truncate_relations(List* opened, List* relids, List* logged) {
#if PG_VERSION_NUM >= 160000
  ExecuteTruncateGuts(opened, relids, logged, DROP_RESTRICT, false, true);
#else
  ExecuteTruncateGuts(opened, relids, logged, DROP_RESTRICT, false);
#endif
}

inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
  return LockHeldByMe(&tag, mode, false);
#else
  return LockHeldByMe(&tag, mode);
#endif
}

}  // namespace asof::pg
