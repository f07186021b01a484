#include "core/segment/verify.h"
#include "errors.h"
#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Segments);

TEST_P(Segments, AreSound) {
  for (const Descriptor& segment : table.segments) {
    table.vary_limits();
    EXPECT_EQ(verify_segment(segment, table.store), std::vector<std::string>());
  }
}

// If the format's sizes change, the profiles must follow, or the random tests lose their reach.
TEST(Segment, ProfilesReachDeepIndexes) {
  for (const auto& [name, level] : {std::pair("HugeKeys", 2U), std::pair("HugeHotKey", 2U),
                                    std::pair("HotKey", 1U), std::pair("HotKeyUnordered", 1U)}) {
    RandomTable table(profile_named(name));
    EXPECT_GE(table.view[0].segment->root(table.store).level(), level) << name;
  }
}

TEST(Segment, ATinyOneHasNoPages) {
  const RandomTable table(profile_named("OneRow"));
  EXPECT_TRUE(table.store.pages.empty());
}

TEST(Segment, KeysGoUpToTheLimit) {
  MemoryStore store;
  Rows rows;
  for (char last = 'a'; last < 'k'; ++last) {
    rows.push_back({std::string(kMaxKeySize - 1, 'k') + last});
  }
  const Descriptor segment = write_segment(rows, {}, store);
  EXPECT_EQ(segment.keys, std::ssize(rows));
  EXPECT_TRUE(verify_segment(segment, store).empty());

  rows.back().key += 'k';
  EXPECT_EQ(error_of([&] { write_segment(rows, {}, store); }), Error::Kind::kLimit);
}

TEST(Segment, ColumnsAreFoundByIdAfterOneIsDropped) {
  RandomTable table(profile_named("AddedColumns"));
  Layout later = table.layout;
  later.columns.erase(later.columns.begin(), later.columns.begin() + 2);
  const Query query{.projection = {{0, 1}}};
  EXPECT_TRUE(same_rows(table.read(view_of(table.segments, later), query),
                        table.model.select(query.ranges, {}, {{2, 3}})));
}

TEST(Segment, RefusesALayoutThatMeansSomethingElse) {
  const RandomTable table(profile_named("OneRow"));
  Layout other_key = table.layout;
  ++other_key.key_signature;
  EXPECT_EQ(error_of([&] { view_of(table.segments, other_key); }), Error::Kind::kLayoutChanged);
  Layout other_type = table.layout;
  ++other_type.columns.back().signature;
  EXPECT_EQ(error_of([&] { view_of(table.segments, other_type); }), Error::Kind::kLayoutChanged);
}

}  // namespace
}  // namespace asof::test
