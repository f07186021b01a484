#include "pg/schema/retain.h"

#include <charconv>

#include "core/base/bytes.h"
#include "pg/schema/options.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"
}

namespace asof::pg {
namespace {

// Months and years count as their longest, so that no less is kept than was asked for.
// 0 unless the interval is positive in every part.
int64_t length_of(const std::string& text, int64_t unit) {
  const Datum parsed = call([&] {
    return DirectFunctionCall3(interval_in, CStringGetDatum(text.c_str()),
                               ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
  });
  const auto interval = load<::Interval>(DatumGetPointer(parsed));
  if (interval.month < 0 || interval.day < 0 || interval.time < 0) {
    return 0;
  }
  const int64_t days = int64_t{interval.month} / MONTHS_PER_YEAR * 366 +
                       int64_t{interval.month} % MONTHS_PER_YEAR * 31 + interval.day;
  int64_t length = 0;
  const bool overflows =
      __builtin_mul_overflow(days, USECS_PER_DAY / unit, &length) ||
      __builtin_add_overflow(length, interval.time / unit + (interval.time % unit > 0 ? 1 : 0),
                             &length);
  return overflows ? INT64_MAX : length;
}

}  // namespace

int64_t retain_of(Oid relid, Oid checkpoint_type) {
  const Options options = Options::of_table(relid);
  if (!options.has(option::kRetain)) {
    return 0;
  }
  const std::string text = options.get(option::kRetain);
  const bool is_count = text.find_first_not_of("+-0123456789") == std::string::npos;
  const bool takes_interval = checkpoint_type != INT4OID && checkpoint_type != INT8OID;
  const bool takes_count = !takes_interval || checkpoint_type == DATEOID;
  int64_t distance = 0;
  if (is_count && takes_count) {
    const char* end = text.data() + text.size();
    distance = std::from_chars(text.data(), end, distance).ptr == end ? distance : 0;
  } else if (!is_count && takes_interval) {
    distance = length_of(text, checkpoint_type == DATEOID ? USECS_PER_DAY : 1);
  }
  if (distance <= 0) {
    throw SqlError(
        ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE,
        "invalid value " + pg::quoted(text) + " for option " + pg::quoted(option::kRetain))
        .hint(takes_interval ? "Use a positive interval, such as '30 days'."
                             : "Use a positive count of checkpoints, such as '100000'.")
        .table(relid);
  }
  return distance;
}

}  // namespace asof::pg
