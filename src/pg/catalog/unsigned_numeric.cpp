#include "pg/catalog/unsigned_numeric.h"

#include <charconv>

extern "C" {
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"
}

namespace asof::pg {

uint64_t parse_unsigned(std::string_view text, const char* name) {
  constexpr size_t kMostDigitsShown = 40;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const std::string_view rest = text.substr(end - text.data());
  const bool is_whole =
      rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string_view::npos);
  if (error != std::errc() || !is_whole) {
    throw SqlError(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
                   name + (text.size() <= kMostDigitsShown ? ' ' + std::string(text) : "") +
                       " is out of range")
        .hint("Give a whole number from 0 to 18446744073709551615.");
  }
  return value;
}

uint64_t unsigned_in(Datum numeric, const char* name) {
  return parse_unsigned(
      call([&] { return DatumGetCString(DirectFunctionCall1(numeric_out, numeric)); }), name);
}

Datum numeric_of(SequenceBound value) {
  constexpr int64_t kBase = int64_t{1} << 62;
  return call([&] {
    const Datum low = NumericGetDatum(int64_to_numeric(static_cast<int64_t>(value % kBase)));
    if (value < kBase) {
      return low;
    }
    const Datum high = DirectFunctionCall2(
        numeric_mul, NumericGetDatum(int64_to_numeric(static_cast<int64_t>(value / kBase))),
        NumericGetDatum(int64_to_numeric(kBase)));
    return DirectFunctionCall2(numeric_add, high, low);
  });
}

}  // namespace asof::pg
