#pragma once

#include "core/base/arena.h"
#include "core/segment/row.h"
#include "pg/boundary/boundary.h"
#include "pg/types/datum.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/rangetypes.h"
}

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

  ScalarCodec() = default;
  // `type` is an integer type, date, timestamp or timestamptz.
  explicit ScalarCodec(Oid type);

  Oid type() const { return type_; }              // not a domain
  Oid range_type() const { return range_type_; }  // InvalidOid for smallint

  int64_t encode(Datum value) const { return integer_of(value, size_); }
  Datum decode(int64_t value) const { return static_cast<Datum>(value); }

  // What the type's output function gives.
  std::string text(int64_t value) const { return text_of(decode(value), type_); }
  // The values of the type, without its infinities.
  Interval finite() const;

  // Whether operand() takes values of `type`, which is not a domain.
  bool takes_operand(Oid type) const;
  Operand operand(Datum value, Oid type) const {
    return type == type_ ? Operand{encode(value), Fit::kExact} : convert(value, type);
  }

  // The value of a `valid` column over this checkpoint type, living in `arena`.
  Datum range(const Validity& validity, Arena& arena) const {
    // What range_serialize() writes: the header, the finite bounds and a byte of flags.
    char* const start = arena.allocate(sizeof(RangeType) + 2 * sizeof(int64_t) + 1);
    char* end = start + sizeof(RangeType);
    const auto put_bound = [&](int64_t bound) {
      store(end, bound);  // little-endian, so what follows a narrow bound overwrites its top half
      end += size_;
    };
    char flags = RANGE_EMPTY;
    if (!validity.empty()) {
      flags =
          (validity.has_from ? RANGE_LB_INC : RANGE_LB_INF) | (validity.has_to ? 0 : RANGE_UB_INF);
      if (validity.has_from) {
        put_bound(validity.from);
      }
      if (validity.has_to) {
        put_bound(validity.to);
      }
    }
    *end++ = flags;
    SET_VARSIZE(start, end - start);
    store(start + offsetof(RangeType, rangetypid), range_type_);
    return PointerGetDatum(start);
  }

 private:
  Operand convert(Datum value, Oid type) const;

  Oid type_ = INT8OID;
  Oid range_type_ = INT8RANGEOID;
  size_t size_ = sizeof(int64_t);
};

}  // namespace asof::pg
