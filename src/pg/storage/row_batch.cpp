#include "pg/storage/row_batch.h"

namespace asof::pg {
namespace {

std::vector<AttrNumber> all_columns(const Definition& definition) {
  std::vector<AttrNumber> columns = definition.key_columns;
  columns.insert(columns.end(), {definition.checkpoint_column, definition.version_column,
                                 definition.valid_column});
  for (const ValueColumn& value : definition.values) {
    columns.push_back(value.attnum);
  }
  std::ranges::sort(columns);
  return columns;
}

}  // namespace

RowBatch::RowBatch(const Definition& definition) : RowBatch(definition, all_columns(definition)) {}

RowBatch::RowBatch(const Definition& definition, std::span<const AttrNumber> columns)
    : definition_(definition) {
  targets_.reserve(columns.size());
  const auto take = [&](AttrNumber column, size_t field) {
    const bool wanted = column != InvalidAttrNumber && std::ranges::binary_search(columns, column);
    if (wanted) {
      targets_.push_back({static_cast<uint32_t>(field), static_cast<uint32_t>(column - 1)});
    }
    return wanted;
  };
  take(definition.checkpoint_column, kCheckpoint);
  take(definition.version_column, kVersion);
  projection_.validity = take(definition.valid_column, kValid);
  width_ = kFirstCell;
  for (uint32_t i = 0; i < definition.values.size(); ++i) {
    if (take(definition.values[i].attnum, width_)) {
      projection_.columns.push_back(i);
      ++width_;
    }
  }
  for (size_t part = 0; part < definition.key.parts(); ++part) {
    if (!definition.key.is_lossy(part) && take(definition.key_columns[part], width_ + part)) {
      key_parts_.resize(definition.key.parts());
    }
  }
  width_ += key_parts_.size();
}

void RowBatch::add(const Row& row) {
  if (fields_.size() < (size_ + 1) * width_) [[unlikely]] {
    fields_.resize(4 * size_ * width_ + width_);
  }
  NullableDatum* field = &fields_[size_ * width_];
  field[kNumber].value = row.number;
  field[kCheckpoint].value = definition_.checkpoint.decode(row.stamp.checkpoint);
  field[kVersion].value = definition_.version.decode(row.stamp.version);
  field += kFirstCell;
  for (size_t i = 0; i < row.cells.size(); ++i, ++field) {
    const Cell cell = row.cells[i];
    field->isnull = cell.is_null();
    field->value =
        cell.is_null() ? 0 : definition_.values[projection_.columns[i]].codec.decode(cell, arena_);
  }
  if (!key_parts_.empty()) {
    definition_.key.decode(row.key, key_parts_, arena_);
    for (const Datum part : key_parts_) {
      (field++)->value = part;
    }
  }
  ++size_;
}

void RowBatch::set_validities(std::span<const Validity> validities) {
  size_t row = size_ - validities.size();
  for (const Validity& validity : validities) {
    fields_[row++ * width_ + kValid].value = definition_.checkpoint.range(validity, arena_);
  }
}

}  // namespace asof::pg
