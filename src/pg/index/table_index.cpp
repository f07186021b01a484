#include "pg/index/table_index.h"

extern "C" {
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin <= text.size(); begin += pieces.back().size() + 1) {
    pieces.push_back(text.substr(begin, text.find(separator, begin) - begin));
  }
  return pieces;
}

// The columns of each listed index that has them all.
std::vector<std::vector<Column>> listed_indexes(std::string_view list,
                                                const std::vector<Column>& columns) {
  std::vector<std::vector<Column>> indexes;
  for (const ColumnIds& ids : parse_index_list(list).value_or(std::vector<ColumnIds>())) {
    std::vector<Column> indexed;
    for (const uint32_t id : ids) {
      if (const auto found = std::ranges::find(columns, id, &Column::id); found != columns.end()) {
        indexed.push_back(*found);
      }
    }
    if (indexed.size() == ids.size()) {
      indexes.push_back(std::move(indexed));
    }
  }
  return indexes;
}

uint32_t place_in_layout(const Definition& definition, const Column& column) {
  return std::ranges::find(definition.values, column.attnum, &ValueColumn::attnum) -
         definition.values.begin();
}

std::vector<uint32_t> places_of_cells(const Definition& definition,
                                      const std::vector<Column>& columns) {
  std::vector<uint32_t> places;
  for (const Column& column : columns) {
    if (column.role != Role::kKey) {
      places.push_back(place_in_layout(definition, column));
    }
  }
  return places;
}

// Ids are never reused, and a column's type changes only while there are no rows.
uint64_t signature_of_index(const std::vector<Column>& columns) {
  uint64_t signature = 0;
  for (const Column& column : columns) {
    signature = hash_bytes(bytes_of(column.id), signature);
  }
  return signature;
}

std::optional<SqlError> refusal_to_index(const Column& column) {
  const std::string refusal = "column " + pg::quoted(column.name) + " cannot be indexed";
  if (column.role == Role::kCheckpoint || column.role == Role::kVersion ||
      column.role == Role::kValid) {
    return SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, refusal)
        .detail("It has the role " + role_name(column.role) + ".")
        .hint("Leave it out: every index serves conditions on it.");
  }
  if (!KeyCodec::can_encode(describe_type(column.type))) {
    return SqlError(ERRCODE_DATATYPE_MISMATCH, refusal)
        .detail("It is of type " + type_name(column.type) + ".")
        .hint(
            "An index takes numbers, strings, bytea, uuid, boolean, date, time, timestamps, enums "
            "and domains over these.");
  }
  if (OidIsValid(column.collation) &&
      !call([&] { return get_collation_isdeterministic(column.collation); })) {
    return SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, refusal)
        .detail("Its collation is nondeterministic, and an index compares bytes.")
        .hint("Index a column that holds the text in one form, such as lower case.");
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<ColumnIds>> parse_index_list(std::string_view text) {
  std::vector<ColumnIds> indexes;
  for (const std::string_view index : split_at(' ', text)) {
    ColumnIds ids;
    std::ranges::transform(split_at(',', index), std::back_inserter(ids), parse_id);
    if (std::ranges::count(ids, 0) > 0 || ids.size() > INDEX_MAX_KEYS ||
        indexes.size() == kMaxIndexes || std::ranges::count(indexes, ids) > 0) {
      return std::nullopt;
    }
    indexes.push_back(std::move(ids));
  }
  return indexes;
}

std::string format_index_list(const std::vector<ColumnIds>& indexes) {
  std::string text;
  for (const ColumnIds& ids : indexes) {
    for (size_t i = 0; i < ids.size(); ++i) {
      text.append(i > 0 ? "," : text.empty() ? "" : " ").append(std::to_string(ids[i]));
    }
  }
  return text;
}

void require_indexable(Oid relid, const Column& column) {
  if (std::optional<SqlError> refusal = refusal_to_index(column)) {
    throw std::move(*refusal).table(relid);
  }
}

void check_indexed_columns(Oid relid, const std::vector<Column>& columns) {
  for (const std::vector<Column>& index :
       listed_indexes(Options::of_table(relid).get(option::kIndexes), columns)) {
    for (const Column& column : index) {
      require_indexable(relid, column);
    }
  }
}

bool is_index_wanted(Oid relid, const std::vector<std::string>& names) {
  const std::vector<Column> columns = columns_of(relid);
  std::vector<std::vector<Column>> orders =
      listed_indexes(Options::of_table(relid).get(option::kIndexes), columns);
  const bool has_room = orders.size() < kMaxIndexes;
  std::ranges::copy_if(columns, std::back_inserter(orders.emplace_back()),
                       [](const Column& column) { return column.role == Role::kKey; });
  const auto leads = [&](const std::vector<Column>& order) {
    return order.size() >= names.size() &&
           std::ranges::all_of(std::span(order).first(names.size()), [&](const Column& column) {
             return std::ranges::count(names, column.name) > 0;
           });
  };
  const auto is_indexable = [&](const std::string& name) {
    const auto column = std::ranges::find(columns, name, &Column::name);
    return column != columns.end() && !refusal_to_index(*column) &&
           std::ranges::count(names, name) == 1;
  };
  return has_room && std::ranges::none_of(orders, leads) &&
         std::ranges::all_of(names, is_indexable);
}

void TableIndex::read_all(Oid relid, const std::vector<Column>& columns, Definition& definition) {
  definition.index_list = Options::of_table(relid).get(option::kIndexes);
  for (const std::vector<Column>& indexed : listed_indexes(definition.index_list, columns)) {
    for (const Column& column : indexed) {
      require_indexable(relid, column);
    }
    definition.indexes.push_back(std::make_shared<TableIndex>(definition, indexed));
  }
}

TableIndex::TableIndex(const Definition& definition, const std::vector<Column>& columns)
    : SecondaryIndex(signature_of_index(columns), definition.layout,
                     places_of_cells(definition, columns)),
      key_codec_(definition.key) {
  for (const Column& column : columns) {
    ids_.push_back(column.id);
    attnums_.push_back(column.attnum);
    codec_.add_part(describe_type(column.type), Shape::parse(column.options.get(option::kShape)));
    if (column.role == Role::kKey) {
      const std::vector<AttrNumber>& key = definition.key_columns;
      sources_.push_back({std::ranges::find(key, column.attnum) - key.begin(), {}});
      key_parts_.resize(key.size());
    } else {
      sources_.push_back(
          {std::nullopt, definition.values[place_in_layout(definition, column)].codec});
    }
  }
}

std::string TableIndex::name(Oid relid) const {
  std::string text;
  for (const AttrNumber column : attnums_) {
    text.append(text.empty() ? "(" : ", ").append(call([&] {
      return quote_identifier(get_attname(relid, column, false));
    }));
  }
  return text + ")";
}

// No condition that an index answers is true of a NULL, so the columns after one do not matter.
bool TableIndex::append_value(Bytes key, std::span<const Cell> cells, std::string& value) const {
  if (decoded_.used() > 0) {
    decoded_.reset();
  }
  if (!key_parts_.empty()) {
    key_codec_.decode(key, key_parts_, decoded_);
  }
  auto cell = cells.begin();
  for (size_t part = 0; part < sources_.size(); ++part) {
    const Source& source = sources_[part];
    if (!source.key_part && cell->is_null()) {
      return part > 0;
    }
    codec_.append(
        part,
        source.key_part ? key_parts_[*source.key_part] : source.codec.decode(*cell++, decoded_),
        value);
  }
  return true;
}

std::shared_ptr<const TableIndex> find_index(const Definition& definition,
                                             const std::vector<AttrNumber>& columns) {
  const auto found = std::ranges::find_if(
      definition.indexes, [&](const auto& index) { return index->attnums() == columns; });
  return found != definition.indexes.end() ? *found : nullptr;
}

std::shared_ptr<const TableIndex> planned_index(Oid relid, const Definition& definition,
                                                const std::vector<AttrNumber>& columns) {
  if (std::shared_ptr<const TableIndex> found = find_index(definition, columns)) {
    return found;
  }
  const std::vector<Column> all = columns_of(relid);
  std::vector<Column> indexed;
  for (const AttrNumber column : columns) {
    std::ranges::copy_if(all, std::back_inserter(indexed),
                         [&](const Column& other) { return other.attnum == column; });
  }
  return std::make_shared<TableIndex>(definition, indexed);
}

}  // namespace asof::pg
