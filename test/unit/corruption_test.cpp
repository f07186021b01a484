#include "core/history/repeats.h"
#include "core/segment/verify.h"
#include "errors.h"
#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Damage);

bool is_reported(const Descriptor& segment, MemoryStore& store) {
  return !verify_segment(segment, store).empty();
}

TEST(Verify, ReportsAFlippedByteAnywhere) {
  MemoryStore store;
  Random random;
  const Layout layout{0, {{1, ColumnKind::kBytes, 0}}};
  // With five external values, the block, the filter and the node get pages too.
  Rows rows;
  for (int64_t i = 0; i < 5; ++i) {
    rows.push_back({"key", {i, 0}, 0, {random.bytes(2001)}});
  }
  const Descriptor segment = write_segment(rows, layout, store);
  ASSERT_TRUE(segment.inlined.empty());
  for (auto& [place, page] : store.pages) {
    const size_t stride = place.second < rows.size() ? 7 : 1;
    for (size_t i = 0; i < page.size(); i += stride) {
      const auto bit = static_cast<char>(1 << random.below(8));
      page[i] ^= bit;
      ASSERT_TRUE(is_reported(segment, store)) << "page " << place.second << ", byte " << i;
      page[i] ^= bit;
    }
  }
  EXPECT_FALSE(is_reported(segment, store));
}

TEST(Verify, ReportsMisplacedShortAndMissingPages) {
  RandomTable table(profile_named("HugeKeys"));
  const Descriptor& segment = table.segments.front();
  std::string& page = table.store.pages.at({segment.id, 1});
  for (const std::string& other :
       {table.store.pages.at({segment.id, 2}), table.store.pages.at({table.segments.back().id, 1}),
        page.substr(0, 3)}) {
    page = other;
    EXPECT_TRUE(is_reported(segment, table.store));
  }
  table.store.pages.erase({segment.id, 1});
  EXPECT_TRUE(is_reported(segment, table.store));
}

TEST(Verify, ReportsAFlipInAnyPageAndSoDoesAScan) {
  RandomTable table(profile_named("WideValues"));
  const Descriptor& segment = table.segments.back();
  for (uint32_t page = 0; page < segment.pages; page += 1 + table.random.below(4)) {
    char& byte = table.random.pick(table.store.pages.at({segment.id, page}));
    byte ^= 1;
    EXPECT_TRUE(is_reported(segment, table.store)) << "page " << page;
    byte ^= 1;
  }
  table.store.pages.at({segment.id, 0}).front() ^= 1;
  EXPECT_EQ(error_of([&] {
              table.read(view_of({&segment, 1}, table.layout), table.everything());
            }),
            Error::Kind::kCorrupt);
  table.store.release_all();
}

TEST(Merge, RefusesInputsWhoseBoundsHideRows) {
  RandomTable table(profile_named("OneRow"));
  ++table.segments.front().window.checkpoints.min;
  ++table.segments.front().window.checkpoints.max;
  const View inputs = view_of(table.segments, table.layout);
  EXPECT_EQ(
      error_of([&] { merge_segments(inputs, table.layout, table.store, OnRepeat::kReplace); }),
      Error::Kind::kCorrupt);
}

// Headers come first, and steer everything else.
void damage(std::string& bytes, Random& random) {
  for (size_t count = 1 + random.below(3); count > 0; --count) {
    const size_t at = random.below(std::min(bytes.size(), random.one_of<size_t>({200, 9000})));
    const size_t size = std::min(random.one_of<size_t>({1, 1, 1, 8}), bytes.size() - at);
    bytes.replace(at, size, size,
                  random.one_of<char>({0, 1, -1, 127, -128, static_cast<char>(bytes[at] + 1),
                                       static_cast<char>(random.next())}));
  }
}

void use_somehow(RandomTable& table, const std::vector<Descriptor>& segments, size_t damaged) {
  const View view = view_of(segments, table.layout);
  Collector merged(table.layout, Projection::all_columns(table.layout));
  switch (table.random.below(10)) {
    case 0:
      verify_segment(segments[damaged], table.store);
      break;
    case 1:
      merge_rows(view, table.layout, table.store, OnRepeat::kReplace, merged);
      break;
    case 2:
      count_rows(view, table.store);
      break;
    case 3:
      find_repeat(*view[damaged].segment, view_of(table.segments, table.layout), table.store);
      break;
    default:
      table.read(view, table.any_query(table.random.one_in(2), table.random.one_in(2)));
  }
}

// Any rows may come out. A crash, a hang, a sanitizer's report or a foreign exception may not.
TEST_P(Damage, PastTheChecksumsIsAnErrorAtWorst) {
  table.store.skip_checksums = true;
  for (int round = 0; round < 60; ++round) {
    std::vector<Descriptor> segments = table.segments;
    const size_t damaged = table.random.below(segments.size());
    Descriptor& segment = segments[damaged];
    std::string encoded = segment.encode();
    std::string* target =
        segment.inlined.empty() || table.random.one_in(2) ? &encoded : &segment.inlined;
    if (segment.pages > 0 && !table.random.one_in(5)) {
      // The index is written last.
      const size_t reach = table.random.one_in(3) ? std::min(segment.pages, 3U) : segment.pages;
      target = &table.store.pages.at({segment.id, segment.pages - 1 - table.random.below(reach)});
    }
    const std::string intact = *target;
    damage(*target, table.random);

    table.vary_limits();
    table.store.work_left = 3000;
    try {
      if (target == &encoded) {
        segment = Descriptor::decode(encoded);
      }
      use_somehow(table, segments, damaged);
      EXPECT_EQ(table.store.pins(), 0U);
    } catch (const Error& error) {
      EXPECT_TRUE(error.kind() != Error::Kind::kLimit) << error.what();
    } catch (const MemoryStore::Cancelled&) {
      EXPECT_LT(table.store.work_left, 0);
    }
    table.store.release_all();
    *target = intact;
  }
  table.store.work_left = INT64_MAX;
  EXPECT_TRUE(table.answers(table.view, table.everything()));
}

}  // namespace
}  // namespace asof::test
