#pragma once

#include "core/base/arena.h"
#include "core/segment/row.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// Turns one column's values into cells and back. Cells hold no OIDs, so they survive a restore.
class ValueCodec {
 public:
  ColumnKind kind() const;
  uint64_t signature() const;

  // The cell borrows from `value` or from `arena`.
  Cell encode(Datum value, Arena& arena) const;
  // `cell` is not NULL. The result lives in `arena`.
  Datum decode(Cell cell, Arena& arena) const;
};

}  // namespace asof::pg
