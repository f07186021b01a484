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
  NullableDatum* fields = append(1);
  set_stamp(fields, row.number, row.stamp);
  for (size_t i = 0; i < row.cells.size(); ++i) {
    set_cell(fields[kFirstCell + i], codec_of(i), row.cells[i]);
  }
  if (!key_parts_.empty()) {
    definition_.key.decode(row.key, key_parts_, arena_);
    set_key(fields);
  }
}

bool RowBatch::add_run(const RowRun& run) {
  NullableDatum* const fields = append(run.size());
  const size_t width = width_;
  run.for_each_row(
      [&](size_t i, int64_t number, Stamp stamp) { set_stamp(fields + i * width, number, stamp); });
  for (size_t n = 0; n < projection_.columns.size(); ++n) {
    const ValueCodec& codec = codec_of(n);
    run.for_each_value(
        n, [&](size_t i, Cell cell) __attribute__((always_inline)) {
          set_cell(fields[i * width + kFirstCell + n], codec, cell);
        });
  }
  if (!key_parts_.empty()) {
    run.for_each_key([&](Bytes key, size_t begin, size_t end) {
      definition_.key.decode(key, key_parts_, arena_);
      for (size_t i = begin; i < end; ++i) {
        set_key(fields + i * width);
      }
    });
  }
  return true;
}

void RowBatch::set_validities(std::span<const Validity> validities) {
  size_t row = size_ - validities.size();
  for (const Validity& validity : validities) {
    fields_[row++ * width_ + kValid].value = definition_.checkpoint.range(validity, arena_);
  }
}

}  // namespace asof::pg
