#include "pg/storage/row_encoder.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "utils/acl.h"
#include "utils/builtins.h"
}

namespace asof::pg {
namespace {

constexpr int kMaxShownValueSize = 200;

std::string shown(Datum value, Oid type) {
  const std::string text = text_of(value, type);
  const int size = call([&] {
    return pg_mbcliplen(text.c_str(), static_cast<int>(text.size()), kMaxShownValueSize);
  });
  return text.substr(0, size) + (size < std::ssize(text) ? "..." : "");
}

}  // namespace

Datum RowEncoder::required(const TupleTableSlot& slot, AttrNumber column, const char* role) const {
  if (slot.tts_isnull[column - 1]) [[unlikely]] {
    throw SqlError(ERRCODE_NOT_NULL_VIOLATION,
                   "null value in column " +
                       quoted(NameStr(TupleDescAttr(relation_->rd_att, column - 1)->attname)) +
                       " of relation " + quoted(RelationGetRelationName(relation_)) +
                       " violates not-null constraint")
        .hint(std::string("A history table's ") + role + " cannot be NULL.")
        .table(RelationGetRelid(relation_));
  }
  return slot.tts_values[column - 1];
}

Row RowEncoder::encode(const TupleTableSlot& slot) {
  const Definition& table = definition_;
  key_.clear();
  for (size_t part = 0; part < table.key_columns.size(); ++part) {
    table.key.append(part, required(slot, table.key_columns[part], "key"), key_);
  }
  Row row{key_,
          {table.checkpoint.encode(required(slot, table.checkpoint_column, "checkpoint")), 0},
          0,
          cells_};
  if (table.version_column != InvalidAttrNumber) {
    row.stamp.version = table.version.encode(required(slot, table.version_column, "version"));
  }

  const auto is_null = [&](AttrNumber column) {
    return column != InvalidAttrNumber && slot.tts_isnull[column - 1];
  };
  const auto is_true = [&](AttrNumber column) {
    return column != InvalidAttrNumber && !is_null(column) &&
           DatumGetBool(slot.tts_values[column - 1]);
  };
  row.flags =
      (is_true(table.tombstone_column) || is_null(table.tombstone_if_null_column) ? kTombstone
                                                                                  : 0) |
      (is_true(table.restored_column) ? kRestored : 0);

  if (arena_.used() > 0) {
    arena_.reset();
  }
  for (size_t i = 0; i < cells_.size(); ++i) {
    const ValueColumn& value = table.values[i];
    cells_[i] = is_null(value.attnum)
                    ? Cell()
                    : value.codec.encode(slot.tts_values[value.attnum - 1], arena_);
  }
  return row;
}

SqlError RowEncoder::unique_violation(const RepeatedRow& repeat) const {
  const Definition& table = definition_;
  Arena arena;
  std::vector<AttrNumber> columns = table.key_columns;
  std::vector<Datum> values(columns.size());
  table.key.decode(repeat.key, values, arena);
  columns.push_back(table.checkpoint_column);
  values.push_back(table.checkpoint.decode(repeat.stamp.checkpoint));
  if (table.version_column != InvalidAttrNumber) {
    columns.push_back(table.version_column);
    values.push_back(table.version.decode(repeat.stamp.version));
  }

  std::string names;
  std::string texts;
  for (size_t i = 0; i < columns.size(); ++i) {
    const FormData_pg_attribute* column = TupleDescAttr(relation_->rd_att, columns[i] - 1);
    names.append(i > 0 ? ", " : "").append(call([&] {
      return quote_identifier(NameStr(column->attname));
    }));
    texts.append(i > 0 ? ", " : "").append(shown(values[i], column->atttypid));
  }
  // As for a plain table: a default or a trigger may have supplied what the user cannot read.
  const bool readable = std::ranges::all_of(columns, [&](AttrNumber column) {
    return call([&] {
      const Oid relid = RelationGetRelid(relation_);
      return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
             pg_attribute_aclcheck(relid, column, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
    });
  });
  return SqlError(ERRCODE_UNIQUE_VIOLATION,
                  "duplicate row in history table " + quoted(RelationGetRelationName(relation_)))
      .detail(readable ? "Key (" + names + ")=(" + texts + ") already exists." : "")
      .hint(
          "Use ON CONFLICT DO NOTHING to keep the earlier row, or the table option on_duplicate "
          "'replace' to keep the later one.")
      .table(RelationGetRelid(relation_));
}

}  // namespace asof::pg
