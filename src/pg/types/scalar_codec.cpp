#include "pg/types/scalar_codec.h"

extern "C" {
#include "utils/date.h"
#include "utils/timestamp.h"
}

namespace asof::pg {
namespace {

using Operand = ScalarCodec::Operand;

bool is_integer(Oid type) { return type == INT2OID || type == INT4OID || type == INT8OID; }

// timestamptz is left out: comparing it with these depends on TimeZone.
bool is_local_time(Oid type) { return type == DATEOID || type == TIMESTAMPOID; }

size_t size_of(Oid type) {
  switch (type) {
    case INT2OID:
      return sizeof(int16_t);
    case INT4OID:
    case DATEOID:
      return sizeof(int32_t);
    default:
      return sizeof(int64_t);
  }
}

Oid range_over(Oid type) {
  switch (type) {
    case INT4OID:
      return INT4RANGEOID;
    case INT8OID:
      return INT8RANGEOID;
    case DATEOID:
      return DATERANGEOID;
    case TIMESTAMPOID:
      return TSRANGEOID;
    case TIMESTAMPTZOID:
      return TSTZRANGEOID;
    default:
      return InvalidOid;
  }
}

Operand as_integer(int64_t value, size_t size) {
  const int64_t highest = kHighest >> (64 - 8 * size);
  if (value > highest) {
    return {highest, Fit::kAbove};
  }
  return {value, value < -highest - 1 ? Fit::kBelowAll : Fit::kExact};
}

Operand as_date(Timestamp moment) {
  if (TIMESTAMP_NOT_FINITE(moment)) {
    return {TIMESTAMP_IS_NOBEGIN(moment) ? DATEVAL_NOBEGIN : DATEVAL_NOEND, Fit::kExact};
  }
  const int64_t into_day = moment % USECS_PER_DAY;
  return {moment / USECS_PER_DAY - (into_day < 0 ? 1 : 0),
          into_day == 0 ? Fit::kExact : Fit::kAbove};
}

Operand as_timestamp(DateADT date) {
  if (DATE_NOT_FINITE(date)) {
    return {DATE_IS_NOBEGIN(date) ? DT_NOBEGIN : DT_NOEND, Fit::kExact};
  }
  // Dates begin where timestamps do, but go on for longer.
  if (date >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE) {
    return {END_TIMESTAMP - 1, Fit::kAbove};
  }
  return {date * USECS_PER_DAY, Fit::kExact};
}

}  // namespace

ScalarCodec::ScalarCodec(Oid type)
    : type_(type), range_type_(range_over(type)), size_(size_of(type)) {}

Interval ScalarCodec::finite() const {
  if (is_integer(type_)) {
    const int64_t highest = kHighest >> (64 - 8 * size_);
    return {-highest - 1, highest};
  }
  return type_ == DATEOID ? Interval{DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
                                     DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1}
                          : Interval{MIN_TIMESTAMP, END_TIMESTAMP - 1};
}

bool ScalarCodec::takes_operand(Oid type) const {
  return type == type_ || (is_integer(type) && is_integer(type_)) ||
         (is_local_time(type) && is_local_time(type_));
}

Operand ScalarCodec::convert(Datum value, Oid type) const {
  switch (type_) {
    case DATEOID:
      return as_date(DatumGetTimestamp(value));
    case TIMESTAMPOID:
      return as_timestamp(DatumGetDateADT(value));
    default:
      return as_integer(integer_of(value, size_of(type)), size_);
  }
}

}  // namespace asof::pg
