#pragma once

#include "core/base/arena.h"
#include "core/segment/row.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// How a value that a column is compared with relates to the values of the column's type.
enum class Fit {
  kExact,     // it equals the value given back
  kAbove,     // it is above the value given back, and below the next one, if any
  kBelowAll,  // it is below them all, and no value is given back
};

// Turns a checkpoint or version column, or any integer or time type, into int64, keeping order.
class ScalarCodec {
 public:
  struct Operand {
    int64_t floor;
    Fit fit;
  };

  Oid type() const;  // not a domain

  int64_t encode(Datum value) const;
  Datum decode(int64_t value) const;

  // Whether operand() takes values of `type`, which is not a domain.
  bool takes_operand(Oid type) const;
  Operand operand(Datum value, Oid type) const;

  // The value of a `valid` column over this checkpoint type, living in `arena`.
  Datum range(const Validity& validity, Arena& arena) const;
};

}  // namespace asof::pg
