#pragma once

#include "core/history/output.h"
#include "pg/schema/definition.h"

namespace asof::pg {

// Turns the core's rows into Datums, for some columns, and keeps a batch of them.
class RowBatch final : public RowSink {
 public:
  // `columns` is sorted.
  RowBatch(const Definition& definition, std::span<const AttrNumber> columns);
  // For every column.
  explicit RowBatch(const Definition& definition);

  const Projection& projection() const { return projection_; }

  void add(const Row& row) override;
  bool add_run(const RowRun& run) override;
  void set_validities(std::span<const Validity> validities) override;

  size_t size() const { return size_; }
  int64_t number(size_t row) const {
    return static_cast<int64_t>(fields_[row * width_ + kNumber].value);
  }
  void clear() {
    size_ = 0;
    arena_.reset();
  }
  // Keeps the rows whose place passes the test, in their order.
  void keep_if(auto test) {
    size_t kept = 0;
    for (size_t row = 0; row < size_; ++row) {
      if (test(row) && kept++ < row) {
        std::copy_n(&fields_[row * width_], width_, &fields_[(kept - 1) * width_]);
      }
    }
    size_ = kept;
  }
  // Sets the chosen columns of a tuple. The values last until clear().
  void copy_row(size_t row, Datum* values, bool* nulls) const {
    const NullableDatum* fields = &fields_[row * width_];
    for (const Target& target : targets_) {
      values[target.attribute] = fields[target.field].value;
      nulls[target.attribute] = fields[target.field].isnull;
    }
  }

 private:
  // A row's fields: these, then its cells, then the key's parts if any is wanted.
  enum Field : uint32_t { kNumber, kCheckpoint, kVersion, kValid, kFirstCell };

  struct Target {
    uint32_t field;
    uint32_t attribute;
  };

  NullableDatum* append(size_t rows) {
    if (fields_.size() < (size_ + rows) * width_) [[unlikely]] {
      fields_.resize((8 * size_ + rows) * width_);
    }
    return &fields_[std::exchange(size_, size_ + rows) * width_];
  }
  void set_stamp(NullableDatum* fields, int64_t number, Stamp stamp) const {
    fields[kNumber].value = number;
    fields[kCheckpoint].value = definition_.checkpoint.decode(stamp.checkpoint);
    fields[kVersion].value = definition_.version.decode(stamp.version);
  }
  [[gnu::always_inline]] void set_cell(NullableDatum& field, const ValueCodec& codec, Cell cell) {
    field.isnull = cell.is_null();
    field.value = cell.is_null() ? 0 : codec.decode(cell, arena_);
  }
  void set_key(NullableDatum* fields) const {
    fields += width_ - key_parts_.size();
    for (const Datum part : key_parts_) {
      (fields++)->value = part;
    }
  }
  const ValueCodec& codec_of(size_t cell) const {
    return definition_.values[projection_.columns[cell]].codec;
  }

  const Definition& definition_;
  Projection projection_;
  std::vector<Target> targets_;
  std::vector<Datum> key_parts_;
  size_t width_ = 0;
  size_t size_ = 0;
  std::vector<NullableDatum> fields_;
  Arena arena_;
};

}  // namespace asof::pg
