#pragma once

#include "core/history/repeats.h"
#include "pg/schema/definition.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace asof::pg {

// Turns tuples into the core's rows.
class RowEncoder {
 public:
  RowEncoder(Relation relation, const Definition& definition)
      : relation_(relation), definition_(definition), cells_(definition.values.size()) {}

  // The row borrows from the slot, whose values are all extracted, and lasts until the next call.
  Row encode(const TupleTableSlot& slot);

  SqlError unique_violation(const RepeatedRow& repeat) const;

 private:
  Datum required(const TupleTableSlot& slot, AttrNumber column, const char* role) const;

  Relation relation_;
  const Definition& definition_;
  std::string key_;
  std::vector<Cell> cells_;
  Arena arena_;
};

}  // namespace asof::pg
