#include "pg/types/numeric_key.h"

#include <algorithm>

namespace asof::pg {
namespace {

enum Class : char { kMinusInfinity = 1, kNegative, kZero, kPositive, kInfinity, kNaN };

// numeric.c keeps its header to itself, but pg_upgrade depends on it, so it does not change.
constexpr uint16_t kFormatMask = 0xC000;
constexpr uint16_t kLongNegative = 0x4000;
constexpr uint16_t kShort = 0x8000;
constexpr uint16_t kSpecial = 0xC000;
constexpr uint16_t kSpecialMask = 0xF000;
constexpr uint16_t kSpecialInfinity = 0xD000;
constexpr uint16_t kSpecialMinusInfinity = 0xF000;
constexpr uint16_t kShortNegative = 0x2000;
constexpr uint16_t kShortWeightSign = 0x0040;
constexpr uint16_t kShortWeightMask = 0x003F;
constexpr int kMaxScale = 0x3FFF;

Class class_of_special(uint16_t header) {
  switch (header & kSpecialMask) {
    case kSpecialInfinity:
      return kInfinity;
    case kSpecialMinusInfinity:
      return kMinusInfinity;
    default:
      return kNaN;
  }
}

uint16_t inversion_for(bool negative) { return negative ? 0xFFFF : 0; }

}  // namespace

void append_numeric_key(Bytes payload, std::string& key) {
  ByteReader in(payload);
  const auto header = in.read<uint16_t>();
  const uint16_t format = header & kFormatMask;
  if (format == kSpecial) {
    key.push_back(class_of_special(header));
    return;
  }
  const bool negative = format == kShort ? (header & kShortNegative) != 0 : format == kLongNegative;
  const int weight = format == kShort ? (header & kShortWeightMask) - (header & kShortWeightSign)
                                      : in.read<int16_t>();
  // PostgreSQL stores no zero digit at either end.
  if (in.rest().empty()) {
    key.push_back(kZero);
    return;
  }

  const auto put_word = [&](int word) {
    append(key, __builtin_bswap16(word ^ inversion_for(negative)));
  };
  key.push_back(negative ? kNegative : kPositive);
  put_word(weight ^ 0x8000);
  while (!in.rest().empty()) {
    put_word(in.read<int16_t>() + 1);
  }
  put_word(0);
}

std::string take_numeric_key(ByteReader& key) {
  std::string payload;
  const auto number_class = key.read<char>();
  if (number_class != kNegative && number_class != kPositive) {
    append<uint16_t>(payload, number_class == kZero            ? kShort
                              : number_class == kInfinity      ? kSpecialInfinity
                              : number_class == kMinusInfinity ? kSpecialMinusInfinity
                                                               : kSpecial);
    return payload;
  }

  const bool negative = number_class == kNegative;
  const auto take_word = [&] {
    return __builtin_bswap16(key.read<uint16_t>()) ^ inversion_for(negative);
  };
  const auto weight = static_cast<int16_t>(take_word() ^ 0x8000);
  std::string digits;
  int scale = -4 * (weight + 1);
  int last = 1;
  for (int word = take_word(); word != 0; word = take_word()) {
    last = word - 1;
    append(digits, static_cast<int16_t>(last));
    scale += 4;
  }
  for (; last != 0 && last % 10 == 0; last /= 10) {
    --scale;
  }
  append<uint16_t>(payload, (negative ? kLongNegative : 0) | std::clamp(scale, 0, kMaxScale));
  append(payload, weight);
  return payload + digits;
}

}  // namespace asof::pg
