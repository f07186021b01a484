#include "profile.h"

namespace asof::test {
namespace {

constexpr Profile kProfiles[] = {
    {.name = "OneRow", .keys = 1, .rows = 1, .segments = 1},
    {.name = "Stream", .keys = 1000, .rows = 2000, .stamps = Stamps::kRising, .restored = false},
    {.name = "TinySegments", .keys = 20, .rows = 200, .segments = 70, .stamps = Stamps::kDense},
    {.name = "TinyKeys",
     .key_kind = Keys::kTiny,
     .stamps = Stamps::kDense,
     .values = Values::kBulky},
    {.name = "LongPrefixes", .key_kind = Keys::kLongPrefix, .keys = 400, .segments = 2},
    {.name = "HugeKeys", .key_kind = Keys::kHuge, .keys = 40, .rows = 80, .segments = 2},
    {.name = "HugeHotKey",
     .key_kind = Keys::kHuge,
     .keys = 4,
     .rows = 150,
     .segments = 2,
     .values = Values::kBulky,
     .columns = 20,
     .hot_key = true},
    {.name = "HotKey",
     .rows = 1300,
     .segments = 2,
     .stamps = Stamps::kRising,
     .values = Values::kBulky,
     .hot_key = true},
    {.name = "HotKeyUnordered",
     .rows = 1300,
     .segments = 2,
     .values = Values::kBulky,
     .hot_key = true,
     .restored = false},
    {.name = "NoColumns",
     .keys = 3,
     .rows = 4800,
     .segments = 1,
     .stamps = Stamps::kRising,
     .columns = 0,
     .hot_key = true},
    {.name = "ExtremeStamps",
     .keys = 40,
     .rows = 500,
     .stamps = Stamps::kExtreme,
     .values = Values::kBulky},
    {.name = "WideValues", .keys = 30, .rows = 200, .values = Values::kWide, .columns = 3},
    {.name = "ManyColumns", .keys = 20, .rows = 100, .segments = 2, .columns = 300},
    {.name = "AddedColumns",
     .rows = 400,
     .stamps = Stamps::kDense,
     .columns = 6,
     .adds_columns = true},
};

std::string awkward_bytes(Random& random, size_t max_size) {
  std::string bytes;
  for (size_t size = random.below(max_size + 1); size > 0; --size) {
    bytes += random.one_of({'\0', '\0', '\1', '\xff'});
  }
  return bytes;
}

int64_t extreme_integer(Random& random) {
  return random.one_of<int64_t>({kLowest, kLowest + 1, -1, 0, 1, kHighest - 1, kHighest});
}

}  // namespace

Layout Profile::layout() const {
  Layout made{.key_signature = 7, .columns = {}};
  for (uint32_t i = 0; i < columns; ++i) {
    made.columns.push_back({i + 1, i % 2 == 0 ? ColumnKind::kBytes : ColumnKind::kInteger, i});
  }
  return made;
}

std::string Profile::key(Random& random) const {
  if (key_kind == Keys::kHashes) {
    return random.bytes(12);
  }
  if (key_kind == Keys::kTiny) {
    return awkward_bytes(random, 10);
  }
  std::string prefix(key_kind == Keys::kHuge ? 36000 : random.one_of({7, 254, 300}), 'k');
  return prefix.append(awkward_bytes(random, 10));
}

Stamp Profile::stamp(Random& random, size_t row_number) const {
  const auto number = static_cast<int64_t>(row_number);
  switch (stamps) {
    case Stamps::kRising:
      return {number / 4, number};
    case Stamps::kUnrelated:
      return {random.between(-200, 200), random.between(-50, 50)};
    case Stamps::kDense:
      return {random.between(0, 5), random.between(0, 1)};
    case Stamps::kExtreme:
      break;
  }
  return {extreme_integer(random), extreme_integer(random)};
}

Value Profile::value(Random& random, ColumnKind kind) const {
  if (random.one_in(6)) {
    return std::nullopt;
  }
  if (kind == ColumnKind::kInteger) {
    return std::string(
        bytes_of(random.one_in(200) ? extreme_integer(random) : random.between(-9, 999)));
  }
  if (values == Values::kSmall) {
    return random.one_in(2) ? awkward_bytes(random, 2) : random.bytes(random.below(20));
  }
  if (values == Values::kBulky) {
    return random.bytes(random.between(1200, 2000));
  }
  std::string wide = random.bytes(random.one_of<size_t>(
      {0, 255, 256, 2000, 2001, kPageCapacity, kPageCapacity + 1, 2 * kPageCapacity}));
  return wide.append(random.one_of({0, 0, 300, 40000}), 'v');
}

std::span<const Profile> all_profiles() { return kProfiles; }

const Profile& profile_named(Bytes name) {
  for (const Profile& profile : kProfiles) {
    if (profile.name == name) {
      return profile;
    }
  }
  throw std::invalid_argument("there is no such profile");
}

}  // namespace asof::test
