#include "pg/schema/backing_lifecycle.h"

#include <map>

#include "pg/rows/layout.h"
#include "pg/schema/backing_names.h"
#include "pg/schema/catalog.h"

extern "C" {
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_authid_d.h"
#include "commands/tablecmds.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

// The storage names of all tables but one. Storage that is missing is still claimed.
std::map<std::string, Oid> claims_except(Oid relid) {
  std::map<std::string, Oid> claims;
  for (const Oid other : all_tables_of_wrapper()) {
    if (other != relid) {
      claims.emplace(storage_name_of(other), other);
    }
  }
  return claims;
}

// Those that exist.
std::vector<Oid> existing_relations(Oid relid, const std::string& storage) {
  std::vector<Oid> relids;
  std::ranges::transform(storage_relation_names(relid, storage), std::back_inserter(relids),
                         find_in_storage_schema);
  std::erase(relids, InvalidOid);
  return relids;
}

std::vector<Oid> heaps_named_by(Oid relid) {
  std::vector<Oid> relids = existing_relations(relid, storage_name_of(relid));
  std::erase_if(relids, [](Oid found) {
    return call([&] { return get_rel_relkind(found); }) != RELKIND_RELATION;
  });
  return relids;
}

bool is_adopted(Oid heap, Oid relid) {
  return std::ranges::any_of(dependents_of(RelationRelationId, relid), [&](ObjectAddress object) {
    return object.classId == RelationRelationId && object.objectId == heap;
  });
}

// The next four call PostgreSQL unguarded.

Node* parse_one(const char* sql) {
  return linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
}

// As a part of the user's command, which fires no event trigger of its own.
void run_subcommand(Node* statement, const char* sql) {
  PlannedStmt* planned = makeNode(PlannedStmt);
  planned->commandType = CMD_UTILITY;
  planned->utilityStmt = statement;
  planned->stmt_location = -1;
  ProcessUtility(planned, sql, false, PROCESS_UTILITY_SUBCOMMAND, nullptr, nullptr, None_Receiver,
                 nullptr);
  CommandCounterIncrement();
}

void create_heap(const char* name) {
  const char* sql = psprintf(
      "CREATE TABLE %s (id bigint, page integer, data %s.page NOT NULL, PRIMARY KEY (id, page)) "
      "USING heap",
      quote_qualified_identifier(kStorageSchema, name), kStorageSchema);
  Node* statement = parse_one(sql);
  // SET STORAGE would come too late to prevent a TOAST table.
  lthird_node(ColumnDef, castNode(CreateStmt, statement)->tableElts)->storage = TYPSTORAGE_PLAIN;
  run_subcommand(statement, sql);
}

// Takes back what ALTER DEFAULT PRIVILEGES granted.
void reset_privileges(Oid relid, Oid owner) {
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
  bool null = false;
  const Datum acl = SysCacheGetAttr(RELOID, row, Anum_pg_class_relacl, &null);
  if (!null) {
    Oid* grantees = nullptr;
    const int count = aclmembers(DatumGetAclP(acl), &grantees);
    updateAclDependencies(RelationRelationId, relid, 0, owner, count, grantees, 0, nullptr);
    update_catalog_field(RelationRelationId, row, Anum_pg_class_relacl, {0, true});
  }
}

// The sequence follows the log.
void give_heap_to(Oid heap, Oid owner) {
  call([&] {
    // "Recursing" skips the permission checks, which the table's own command has made.
    ATExecChangeOwner(heap, owner, true, AccessExclusiveLock);
    CommandCounterIncrement();
  });
}

// Runs `create`, which calls PostgreSQL unguarded, and gives what it made to the table's owner.
template <class Create>
void create_storage(Oid relid, const std::string& storage, Create create) {
  // Users may not create in the storage schema.
  as_user(BOOTSTRAP_SUPERUSERID, [&] { call(create); });
  const std::vector<Oid> created = existing_relations(relid, storage);
  for (const Oid relation : created) {
    call([&] { reset_privileges(relation, BOOTSTRAP_SUPERUSERID); });
  }
  for (const Oid relation : created) {
    if (call([&] { return get_rel_relkind(relation); }) == RELKIND_RELATION) {
      give_heap_to(relation, relation_owner(relid));
    }
  }
}

}  // namespace

std::vector<std::string> storage_relation_names(Oid relid, const std::string& storage) {
  const TableKind* kind = kind_of(relid);
  if (kind == nullptr) {
    const BackingNames names(storage);
    return {names.log, names.blocks, names.sequence};
  }
  std::vector<std::string> names;
  std::ranges::transform(kind->description.heaps, std::back_inserter(names),
                         [&](const KindHeap& heap) { return heap_name(storage, heap); });
  return names;
}

std::string choose_storage_name(Oid relid) {
  const std::string wanted = call([&] {
    return psprintf("%s_%s", get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid));
  });
  const std::map<std::string, Oid> claims = claims_except(relid);
  for (int attempt = 0;; ++attempt) {
    const std::string suffix = attempt == 0 ? "" : std::to_string(attempt);
    const int kept = call([&] {
      return pg_mbcliplen(wanted.c_str(), wanted.size(), kMaxStorageNameSize - suffix.size());
    });
    std::string name = wanted.substr(0, kept) + suffix;
    if (!claims.contains(name) && existing_relations(relid, name).empty()) {
      return name;
    }
  }
}

std::string create_backing(Oid relid) {
  std::string storage = choose_storage_name(relid);
  const BackingNames names(storage);
  create_storage(relid, storage, [&] {
    create_heap(names.log.c_str());
    create_heap(names.blocks.c_str());
    const char* sql = psprintf("CREATE SEQUENCE %s OWNED BY %s.id",
                               quote_qualified_identifier(kStorageSchema, names.sequence.c_str()),
                               quote_qualified_identifier(kStorageSchema, names.log.c_str()));
    run_subcommand(parse_one(sql), sql);
  });
  return storage;
}

void create_heaps(Oid relid, const std::vector<std::string>& statements) {
  create_storage(relid, storage_name_of(relid), [&] {
    for (const std::string& sql : statements) {
      run_subcommand(parse_one(sql.c_str()), sql.c_str());
    }
  });
}

void check_storage_claim(Oid relid) {
  const std::string storage = storage_name_of(relid);
  const char* hint = "Leave out the options storage, last_id, id and shape to get new storage.";
  if (claims_except(relid).contains(storage)) {
    throw SqlError(ERRCODE_DUPLICATE_OBJECT,
                   "storage " + pg::quoted(storage) + " is in use by another history table")
        .hint(hint);
  }
  for (const Oid existing : existing_relations(relid, storage)) {
    const Oid owner = relation_owner(existing);
    if (!call([&] { return has_privs_of_role(GetUserId(), owner); })) {
      throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     "storage " + pg::quoted(storage) + " belongs to another role")
          .hint(hint);
    }
  }
}

void adopt_backing(Oid relid) {
  for (const Oid heap : heaps_named_by(relid)) {
    // The locks keep a concurrent DROP from leaving the dependency dangling.
    const bool adoptable = !is_adopted(heap, relid) && call([&] {
      return ConditionalLockRelationOid(relid, AccessShareLock) &&
             ConditionalLockRelationOid(heap, AccessShareLock);
    });
    const Oid owner = relation_owner(relid);
    if (adoptable && OidIsValid(owner) && owner == relation_owner(heap)) {
      call([&] {
        const ObjectAddress dependent{RelationRelationId, heap, 0};
        const ObjectAddress table{RelationRelationId, relid, 0};
        recordDependencyOn(&dependent, &table, DEPENDENCY_AUTO);
        CommandCounterIncrement();
      });
    }
  }
}

void offer_for_adoption(std::string_view heap_name) {
  const std::map<std::string, Oid> claims = claims_except(InvalidOid);
  const auto claim = claims.find(std::string(heap_name.substr(0, heap_name.rfind('_'))));
  if (claim != claims.end()) {
    adopt_backing(claim->second);
  }
}

void follow_owner(Oid relid) {
  for (const Oid heap : heaps_named_by(relid)) {
    if (is_adopted(heap, relid) && relation_owner(heap) != relation_owner(relid)) {
      give_heap_to(heap, relation_owner(relid));
    }
  }
}

}  // namespace asof::pg
