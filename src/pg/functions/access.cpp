#include "pg/functions/access.h"

#include "pg/schema/definition.h"
#include "pg/storage/table.h"
#include "pg/versions/relations.h"

extern "C" {
#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

// Calls PostgreSQL unguarded. Returns false if the relation does not exist.
bool require_access(Oid relid, Access access) {
  const Oid user = GetUserId();
  bool missing = false;
  AclResult result = pg_class_aclcheck_ext(
      relid, user, access == Access::kErase ? ACL_DELETE : ACL_SELECT, &missing);
  if (missing) {
    return false;
  }
  if (access == Access::kOwn) {
    result = owns_relation(user, relid) ? ACLCHECK_OK : ACLCHECK_NOT_OWNER;
  } else if (access == Access::kRead && result != ACLCHECK_OK) {
    result = pg_attribute_aclcheck_all(relid, user, ACL_SELECT, ACLMASK_ALL);
  }
  if (result != ACLCHECK_OK) {
    aclcheck_error(result, get_relkind_objtype(get_rel_relkind(relid)), get_rel_name(relid));
  }
  return true;
}

}  // namespace

Relation try_open_history_table(Oid relid, Access access) {
  Relation table = call([&] {
    return require_access(relid, access) ? try_relation_open(relid, AccessShareLock) : nullptr;
  });
  if (table != nullptr && remembered_table(relid) == nullptr && !is_history_table(relid)) {
    throw SqlError(ERRCODE_WRONG_OBJECT_TYPE,
                   quoted(RelationGetRelationName(table)) + " is not a history table")
        .hint("History tables are made with CREATE FOREIGN TABLE ... SERVER asof.");
  }
  return table;
}

Relation open_history_table(Oid relid, Access access) {
  Relation table = try_open_history_table(relid, access);
  if (table == nullptr) {
    throw SqlError(ERRCODE_UNDEFINED_TABLE,
                   "relation with OID " + std::to_string(relid) + " does not exist")
        .hint("The view asof.tables lists the history tables.");
  }
  return table;
}

void close_history_table(Relation table) {
  call([&] { relation_close(table, NoLock); });
}

}  // namespace asof::pg
