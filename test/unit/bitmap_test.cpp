#include "core/overlay/bitmap.h"

#include <algorithm>
#include <numeric>

#include "errors.h"
#include "random.h"

namespace asof::test {
namespace {

using Offsets = std::vector<uint32_t>;

Offsets offsets_in(const Bitmap& bitmap) {
  Offsets all;
  bitmap.for_each_batch(
      [&](std::span<const uint32_t> batch) { all.insert(all.end(), batch.begin(), batch.end()); });
  return all;
}

// Checks about `probes` of the offsets, and their neighbours.
void expect_bitmap(const Bitmap& bitmap, const Offsets& sorted, size_t probes) {
  ASSERT_EQ(bitmap.count(), sorted.size());
  ASSERT_EQ(offsets_in(bitmap), sorted);
  Offsets asked{0, 65535, 65536, UINT32_MAX};
  for (size_t i = 0; i < sorted.size(); i += 1 + sorted.size() / probes) {
    asked.insert(asked.end(), {sorted[i] - 1, sorted[i], sorted[i] + 1, sorted[i] ^ 65536});
  }
  for (const uint32_t offset : asked) {
    const auto found = std::lower_bound(sorted.begin(), sorted.end(), offset);
    const bool held = found != sorted.end() && *found == offset;
    ASSERT_EQ(bitmap.contains(offset), held) << offset;
    ASSERT_EQ(bitmap.rank(offset),
              held ? std::optional<uint32_t>(found - sorted.begin()) : std::nullopt)
        << offset;
  }
}

Offsets sorted_set(Offsets offsets) {
  std::sort(offsets.begin(), offsets.end());
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

void add_steps(Offsets& offsets, uint32_t first, uint32_t count, uint32_t step) {
  for (uint32_t i = 0; i < count; ++i) {
    offsets.push_back(first + i * step);
  }
}

std::string from_u16(std::initializer_list<uint16_t> numbers) {
  std::string bytes;
  for (const uint16_t number : numbers) {
    append(bytes, number);
  }
  return bytes;
}

std::string one_run_container(uint16_t count, std::initializer_list<uint16_t> runs) {
  return from_u16({12347, 0}) + '\1' +
         from_u16({0, static_cast<uint16_t>(count - 1), static_cast<uint16_t>(runs.size() / 2)}) +
         from_u16(runs);
}

std::string complaint_about(const std::string& bytes) {
  try {
    Bitmap::parse(bytes);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

// An array, a bitset, runs and an array again: enough containers to have positions.
std::string every_kind_of_container() {
  Offsets offsets{1, 5, 9, UINT32_MAX};
  add_steps(offsets, 1 << 16, 5000, 3);
  add_steps(offsets, 5 << 16, 100, 1);
  add_steps(offsets, (6 << 16) - 100, 100, 1);
  return Bitmap::of(offsets).serialize();
}

TEST(Bitmap, AgreesWithASortedVector) {
  Random random;
  for (int round = 0; round < 40; ++round) {
    Offsets offsets;
    for (size_t parts = random.below(7); parts > 0; --parts) {
      const uint32_t base = random.one_of<uint32_t>({0, 1, 2, 700, 32768, 65535}) << 16;
      const auto count = random.one_of<uint32_t>({1, 30, 4096, 4097, 20000});
      if (random.one_in(2)) {
        add_steps(offsets, base + random.below(2) * random.below(65536), count,
                  1 + random.below(3));
      } else {
        std::generate_n(std::back_inserter(offsets), count,
                        [&] { return base + random.below(65536); });
      }
    }
    const Bitmap built = Bitmap::of(offsets);
    const Offsets sorted = sorted_set(offsets);
    expect_bitmap(built, sorted, 500);
    expect_bitmap(Bitmap::parse(built.serialize()), sorted, 500);
    EXPECT_EQ(built.serialize(), Bitmap::of(sorted).serialize());
  }
}

TEST(Bitmap, MayBeEmpty) {
  EXPECT_EQ(Bitmap::of({}).serialize(), from_u16({12346, 0, 0, 0}));
  expect_bitmap(Bitmap::parse(from_u16({12346, 0, 0, 0})), {}, 1);
}

TEST(Bitmap, RanksInAFullBitset) {
  Offsets all(65536);
  std::iota(all.begin(), all.end(), 0);
  expect_bitmap(Bitmap::parse(from_u16({12346, 0, 1, 0, 0, 65535, 16, 0}) + std::string(8192, -1)),
                all, all.size());
}

TEST(Bitmap, MayHoldEveryOffset) {
  constexpr uint32_t kContainers = 65536;
  std::string bytes = from_u16({12347, kContainers - 1}) + std::string(kContainers / 8, -1);
  for (uint32_t key = 0; key < kContainers; ++key) {
    bytes += from_u16({static_cast<uint16_t>(key), 65535});
  }
  const uint32_t first = bytes.size() + kContainers * sizeof(uint32_t);
  for (uint32_t key = 0; key < kContainers; ++key) {
    append(bytes, first + key * 6);
  }
  for (uint32_t key = 0; key < kContainers; ++key) {
    bytes += from_u16({1, 0, 65535});
  }
  const Bitmap bitmap = Bitmap::parse(bytes);
  EXPECT_EQ(bitmap.count(), uint64_t{1} << 32);
  for (const uint32_t offset : {0U, 65536U, 1U << 31, UINT32_MAX}) {
    EXPECT_EQ(bitmap.rank(offset), offset);
  }
}

TEST(Bitmap, AcceptsRunsThatTouch) {
  expect_bitmap(Bitmap::parse(one_run_container(4, {3, 1, 5, 1})), {3, 4, 5, 6}, 4);
}

TEST(Bitmap, NamesEachFault) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "cut short"},
      {from_u16({12345, 0, 0, 0}), "cookie"},
      {from_u16({12346, 1, 0, 0}), "cookie"},
      {from_u16({12346, 0, 1, 1}), "more than 65536"},
      {from_u16({12346, 0, 65535, 65535}), "more than 65536"},
      {from_u16({12346, 0, 0, 0, 0}), "followed by"},
      {from_u16({12346, 0, 1, 0, 0, 1, 16, 0, 7, 3}), "offsets repeat"},
      {from_u16({12346, 0, 1, 0, 0, 1, 16, 0, 7, 7}), "offsets repeat"},
      {from_u16({12346, 0, 1, 0, 0, 1, 18, 0, 3, 7}), "not where"},
      {from_u16({12346, 0, 2, 0, 1, 0, 0, 0, 24, 0, 26, 0, 3, 7}), "containers repeat"},
      {from_u16({12346, 0, 2, 0, 1, 0, 1, 0, 24, 0, 26, 0, 3, 7}), "containers repeat"},
      {from_u16({12346, 0, 1, 0, 0, 4096, 16, 0}) + std::string(8192, 1), "as many"},
      {one_run_container(1, {}), "as many"},
      {one_run_container(3, {0, 1}), "as many"},
      {one_run_container(4, {3, 1, 4, 1}), "overlap"},
      {one_run_container(4, {9, 1, 3, 1}), "overlap"},
      {one_run_container(2, {65535, 1}), "passes the end"},
  };
  for (const auto& [bytes, fault] : cases) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, fault, complaint_about(bytes));
  }
}

TEST(Bitmap, RefusesEveryTruncation) {
  const std::string bytes = every_kind_of_container();
  for (size_t size = 0; size < bytes.size(); ++size) {
    // A copy, so that the sanitizer sees a read past the end.
    const std::vector<char> cut(bytes.begin(), bytes.begin() + size);
    ASSERT_EQ(error_of([&] { Bitmap::parse({cut.data(), size}); }), Error::Kind::kCorrupt) << size;
  }
}

TEST(Bitmap, DamageIsRefusedOrLeavesASoundBitmap) {
  Random random;
  const std::string samples[] = {every_kind_of_container(), one_run_container(5, {3, 1, 9, 2}),
                                 Bitmap::of(Offsets{2, 4, 70000}).serialize()};
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = random.pick(samples);
    for (size_t changes = 1 + random.below(3); changes > 0; --changes) {
      // The structure is at the two ends.
      const size_t distance = random.below(std::min<size_t>(bytes.size(), 60));
      char& byte = bytes[random.one_in(2) ? distance : bytes.size() - 1 - distance];
      byte = static_cast<char>(byte ^ (1 << random.below(8)));
    }
    if (complaint_about(bytes).empty()) {
      const Bitmap bitmap = Bitmap::parse(bytes);
      expect_bitmap(bitmap, sorted_set(offsets_in(bitmap)), 20);
    }
  }
}

TEST(Bitmap, CanBeCancelledAtEveryPoll) {
  const std::string bytes = every_kind_of_container();
  const Offsets offsets = offsets_in(Bitmap::parse(bytes));
  int polls_left = 0;
  const Poll poll = [&] {
    if (polls_left-- == 0) {
      throw Error(Error::Kind::kLimit, "cancelled");
    }
  };
  int allowed = 0;
  do {
    polls_left = allowed++;
  } while (error_of([&] { Bitmap::parse(Bitmap::of(offsets, poll).serialize(), poll); }));
  EXPECT_GT(allowed, 10);
}

}  // namespace
}  // namespace asof::test
