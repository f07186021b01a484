#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "storage/itemptr.h"
}

namespace asof::pg {

// A view of one row's values. Columns count from 0, in the order that the kind lists them, and a
// table's further columns follow.
class TableRow {
 public:
  TableRow() = default;
  TableRow(Datum* values, bool* nulls) : values_(values), nulls_(nulls) {}

  bool is_null(int column) const { return nulls_[column]; }
  // For a column that is never NULL, unless its heap was changed by hand. May be toasted.
  Datum operator[](int column) const {
    if (nulls_[column]) [[unlikely]] {
      throw SqlError(ERRCODE_DATA_CORRUPTED, "a stored row lacks a required value")
          .hint("Undo any change made to the table's storage in the schema asof_storage.");
    }
    return values_[column];
  }
  std::optional<Datum> get(int column) const {
    return nulls_[column] ? std::nullopt : std::optional(values_[column]);
  }
  void set(int column, std::optional<Datum> value) {
    values_[column] = value.value_or(0);
    nulls_[column] = !value;
  }

  Datum* values() const { return values_; }
  bool* nulls() const { return nulls_; }

 private:
  Datum* values_ = nullptr;
  bool* nulls_ = nullptr;
};

struct StoredRow : TableRow {
  ItemPointerData place{};
  TransactionId writer = InvalidTransactionId;
};

}  // namespace asof::pg
