#include "pg/schema/definition.h"

#include "pg/index/table_index.h"
#include "pg/schema/catalog.h"
#include "pg/schema/columns.h"
#include "pg/schema/fill.h"
#include "pg/schema/retain.h"

namespace asof::pg {
namespace {

// Ids were given in column order, and keep it where a restore moves inherited columns to the front.
void sort_by_id(Oid relid, std::vector<Column>& columns) {
  std::ranges::sort(columns, {}, &Column::id);
  uint32_t previous = 0;
  for (const Column& column : columns) {
    if (std::exchange(previous, column.id) == column.id) {
      throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "column " + pg::quoted(column.name) + " of history table " +
                         pg::quoted(relation_name(relid)) + " has no id of its own")
          .detail("Its restore is unfinished, or it was made while event triggers were disabled.")
          .hint("Finish the restore, or drop the column and add it again.")
          .table(relid);
    }
  }
}

AttrNumber attnum_of(const std::vector<Column>& columns, Role role) {
  const Column* column = find_role(columns, role);
  return column ? column->attnum : AttrNumber{InvalidAttrNumber};
}

void add_column(Definition& definition, Fills& fills, const Column& column) {
  const TypeInfo type = describe_type(column.type);
  const Shape shape = Shape::parse(column.options.get(option::kShape));
  ValueCodec codec(column.type, shape);

  if (column.role == Role::kKey || column.role == Role::kCheckpoint ||
      column.role == Role::kVersion) {
    const uint64_t identity[] = {static_cast<uint64_t>(column.role), codec.signature()};
    definition.layout.key_signature =
        hash_bytes(bytes_of(identity), definition.layout.key_signature);
  }
  switch (column.role) {
    case Role::kKey:
      definition.key_columns.push_back(column.attnum);
      definition.key.add_part(type, shape);
      if (!definition.key.is_lossy(definition.key.parts() - 1)) {
        return;
      }
      break;
    case Role::kCheckpoint:
      definition.checkpoint = ScalarCodec(type.oid);
      return;
    case Role::kVersion:
      definition.version = ScalarCodec(type.oid);
      return;
    case Role::kValid:
      return;
    case Role::kNone:
    case Role::kTombstone:
    case Role::kTombstoneIfNull:
    case Role::kRestored:
      break;
  }
  definition.layout.columns.push_back({column.id, codec.kind(), codec.signature()});
  definition.values.push_back({column.attnum, std::move(codec)});
  if (column.options.get(option::kFill) == kFilledByOverlay) {
    definition.overlaid_column = column.attnum;
  }
  if (std::optional<std::string> fill =
          parse_fill(definition.layout.columns.back(), column.options.get(option::kFill))) {
    fills.emplace(column.id, std::move(*fill));
  }
}

}  // namespace

Definition read_definition(Relation table) {
  const Oid relid = RelationGetRelid(table);
  std::vector<Column> columns = columns_of(relid);
  require_complete_roles(relid, columns);
  check_roles(relid, columns);
  sort_by_id(relid, columns);

  Definition definition;
  definition.checkpoint_column = attnum_of(columns, Role::kCheckpoint);
  definition.version_column = attnum_of(columns, Role::kVersion);
  definition.tombstone_column = attnum_of(columns, Role::kTombstone);
  definition.tombstone_if_null_column = attnum_of(columns, Role::kTombstoneIfNull);
  definition.restored_column = attnum_of(columns, Role::kRestored);
  definition.valid_column = attnum_of(columns, Role::kValid);
  Fills fills;
  for (const Column& column : columns) {
    add_column(definition, fills, column);
  }
  definition.layout.fills = fills.empty() ? nullptr : std::make_shared<Fills>(std::move(fills));
  TableIndex::read_all(relid, columns, definition);
  definition.retain = retain_of(relid, definition.checkpoint.type());
  definition.replace_duplicates = Options::of_table(relid).get(option::kOnDuplicate) == "replace";
  return definition;
}

}  // namespace asof::pg
