#include "pg/schema/columns.h"

#include <array>

#include "pg/schema/catalog.h"
#include "pg/schema/retain.h"
#include "pg/types/key_codec.h"

extern "C" {
#include "access/relation.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

// Indexed by Role.
constexpr std::array<std::string_view, 8> kRoleNames = {
    "", "key", "checkpoint", "version", "tombstone", "tombstone_if_null", "restored", "valid"};

void require_type(bool allowed, Oid relid, const Column& column, const std::string& hint) {
  if (!allowed) {
    throw SqlError(ERRCODE_DATATYPE_MISMATCH, role_name(column.role) + " column " +
                                                  pg::quoted(column.name) + " cannot be of type " +
                                                  type_name(column.type))
        .hint(hint)
        .table(relid);
  }
}

void check_key_collation(Oid relid, const Column& column) {
  if (OidIsValid(column.collation) &&
      !call([&] { return get_collation_isdeterministic(column.collation); })) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, "key column " + pg::quoted(column.name) +
                                                      " cannot have a nondeterministic collation")
        .detail("Keys are equal only when their bytes are.")
        .hint("Use a deterministic collation; COLLATE \"C\" also lets scans use the key's order.")
        .table(relid);
  }
}

void check_type(Oid relid, const Column& column) {
  const TypeInfo type = describe_type(column.type);
  switch (column.role) {
    case Role::kKey:
      require_type(KeyCodec::supports(type), relid, column,
                   "Use bytea, text, varchar, uuid, an integer type, boolean, date, timestamp, "
                   "timestamptz, numeric, an enum, or a domain over one of these.");
      check_key_collation(relid, column);
      break;
    case Role::kCheckpoint:
      require_type(type.is_one_of({INT4OID, INT8OID, DATEOID, TIMESTAMPOID, TIMESTAMPTZOID}), relid,
                   column, "Use integer, bigint, date, timestamp or timestamptz.");
      break;
    case Role::kVersion:
      require_type(type.is_one_of({INT4OID, INT8OID}), relid, column, "Use integer or bigint.");
      break;
    case Role::kTombstone:
    case Role::kRestored:
      require_type(type.oid == BOOLOID, relid, column, "Use boolean.");
      break;
    case Role::kNone:
    case Role::kTombstoneIfNull:
    case Role::kValid:
      break;
  }
}

// Only the planner computes a virtual column, and asof.floor and the roles do without it.
void refuse_if_virtual(Oid relid, const Column& column) {
  const char generated = call([&] { return get_attgenerated(relid, column.attnum); });
  if (generated != '\0' && generated != ATTRIBUTE_GENERATED_STORED) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED,
                   "column " + pg::quoted(column.name) + " of history table " +
                       pg::quoted(relation_name(relid)) + " cannot be virtual")
        .hint("Declare it GENERATED ALWAYS AS (...) STORED, or compute it in a view.")
        .table(relid);
  }
}

SqlError conflict(Oid relid, const Column& first, const Column& second, const std::string& what) {
  return SqlError(ERRCODE_INVALID_TABLE_DEFINITION, "columns " + pg::quoted(first.name) + " and " +
                                                        pg::quoted(second.name) + " " + what)
      .hint("Remove the role from one of them.")
      .table(relid);
}

}  // namespace

Role parse_role(std::string_view name) {
  const auto found = std::ranges::find(kRoleNames, name);
  if (name.empty() || found == kRoleNames.end()) {
    throw SqlError(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE, "invalid role " + pg::quoted(name))
        .hint(
            "The roles are key, checkpoint, version, tombstone, tombstone_if_null, restored and "
            "valid.");
  }
  return static_cast<Role>(found - kRoleNames.begin());
}

std::string role_name(Role role) { return std::string(kRoleNames[static_cast<size_t>(role)]); }

std::vector<Column> columns_of(Oid relid) {
  TupleDesc descriptor = call([&] {
    Relation table = relation_open(relid, NoLock);
    TupleDesc copy = CreateTupleDescCopy(RelationGetDescr(table));
    relation_close(table, NoLock);
    return copy;
  });
  std::vector<Column> columns;
  for (int i = 0; i < descriptor->natts; ++i) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(descriptor, i);
    if (attribute.attisdropped) {
      continue;
    }
    const Options options = Options::of_column(relid, attribute.attnum);
    columns.push_back(
        {.attnum = attribute.attnum,
         .name = NameStr(attribute.attname),
         .type = attribute.atttypid,
         .collation = attribute.attcollation,
         .role = options.has(option::kRole) ? parse_role(options.get(option::kRole)) : Role::kNone,
         .id = parse_id(options.get(option::kId)),
         .options = options});
  }
  return columns;
}

const Column* find_role(const std::vector<Column>& columns, Role role) {
  const auto found = std::ranges::find(columns, role, &Column::role);
  return found == columns.end() ? nullptr : &*found;
}

void check_roles(Oid relid, const std::vector<Column>& columns) {
  for (const Column& column : columns) {
    refuse_if_virtual(relid, column);
    if (column.role == Role::kNone) {
      continue;
    }
    check_type(relid, column);
    const Column* first = find_role(columns, column.role);
    if (column.role != Role::kKey && first != &column) {
      throw conflict(relid, *first, column, "cannot both have the role " + role_name(column.role));
    }
  }

  const Column* tombstone = find_role(columns, Role::kTombstone);
  const Column* tombstone_if_null = find_role(columns, Role::kTombstoneIfNull);
  if (tombstone && tombstone_if_null) {
    throw conflict(relid, *tombstone, *tombstone_if_null, "cannot both mark deletions");
  }

  const Column* checkpoint = find_role(columns, Role::kCheckpoint);
  const Column* valid = find_role(columns, Role::kValid);
  if (checkpoint) {
    retain_of(relid, describe_type(checkpoint->type).oid);
  }
  if (checkpoint && valid) {
    const Oid range = ScalarCodec(describe_type(checkpoint->type).oid).range_type();
    require_type(valid->type == range, relid, *valid,
                 "Use " + type_name(range) + ", the range over the checkpoint's type.");
  }
}

void require_complete_roles(Oid relid, const std::vector<Column>& columns) {
  for (const Role role : {Role::kKey, Role::kCheckpoint}) {
    if (find_role(columns, role) == nullptr) {
      throw SqlError(ERRCODE_INVALID_TABLE_DEFINITION, "history table " +
                                                           pg::quoted(relation_name(relid)) +
                                                           " has no " + role_name(role) + " column")
          .hint("Mark one with OPTIONS (role '" + role_name(role) + "').")
          .table(relid);
    }
  }
}

}  // namespace asof::pg
