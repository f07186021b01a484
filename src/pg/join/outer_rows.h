#pragma once

#include "pg/types/datum.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace asof::pg {

// Copies of some columns of a join's outer rows, which outlive the slot that they came in.
class OuterRows {
 public:
  struct Column {
    int from;  // in the outer tuple, counting from 0
    int to;    // in the scan tuple
  };

  explicit OuterRows(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // The slot's values have been extracted.
  void add(const TupleTableSlot& outer);
  void clear() {
    fields_.clear();
    bytes_.reset();
  }
  size_t memory() const { return fields_.size() * sizeof(NullableDatum) + bytes_.used(); }

  void prefetch(size_t row) const { prefetch_line(fields_.data() + row * columns_.size()); }
  // The values last until clear().
  void copy_row(size_t row, TupleTableSlot& tuple) const {
    const NullableDatum* field = fields_.data() + row * columns_.size();
    for (const Column& column : columns_) {
      tuple.tts_values[column.to] = field->value;
      tuple.tts_isnull[column.to] = (field++)->isnull;
    }
  }

 private:
  Datum copy_of(Datum value, int size);

  const std::vector<Column> columns_;
  std::vector<NullableDatum> fields_;
  Arena bytes_;
};

}  // namespace asof::pg
