#pragma once

#include <span>

#include "core/base/arena.h"
#include "pg/types/scalar_codec.h"

namespace asof::pg {

// Turns key columns into one byte string, a part for each column. Equal keys have equal bytes.
// No encoding of a part but the last is a prefix of another, so keys order part by part.
class KeyCodec {
 public:
  size_t parts() const;

  // Whether the bytes of a part order as its type's default B-tree class does under `collation`.
  bool keeps_order(size_t part, Oid collation) const;
  // Whether append_operand() takes values of `type`, which is not a domain.
  bool takes_operand(size_t part, Oid type) const;

  // Appends a value of the column's own type.
  void append(size_t part, Datum value, std::string& key) const;
  // Appends the greatest value of the column's type that is not above `value`, if there is one.
  Fit append_operand(size_t part, Datum value, Oid type, std::string& key) const;

  // Fills one Datum for each part, living in `arena`. A part whose bytes do not give back the
  // value as written (numeric loses its scale) is skipped: it is also stored as a value column.
  void decode(Bytes key, std::span<Datum> values, Arena& arena) const;
};

}  // namespace asof::pg
