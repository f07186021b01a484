#include "random_table.h"

namespace asof::test {
namespace {

TEST(NodeCache, KeepsToItsLimitAndForgetsClosedSegments) {
  NodeCache& cache = NodeCache::instance();
  RandomTable table(profile_named("HugeKeys"));
  EXPECT_TRUE(table.answers(table.view, table.everything()));
  const size_t limit = cache.size() / 4;
  cache.set_limit(limit);
  cache.trim();
  EXPECT_LE(cache.size(), limit);

  EXPECT_TRUE(table.answers(table.view, table.everything()));
  table.view = {};
  EXPECT_EQ(cache.size(), 0U);
}

TEST(NodeCache, WithoutRoomZonesAreSearchedWhereTheyLie) {
  RandomTable table(profile_named("HugeKeys"));
  NodeCache::instance().set_limit(0);
  int searched = 0;
  for (int round = 0; round < 300; ++round) {
    NodeCache::instance().trim();
    Segment& segment = *table.view[table.random.below(table.view.size())].segment;
    const Bytes key = table.any_key();
    const Stamp stamp = table.any_stamp();
    if (const Child* stored = segment.zone_for(table.store, key, stamp).stored) {
      const std::vector<char> bytes =
          read_extent(table.store, segment.descriptor(), stored->extent);
      const StoredZone::Found found = StoredZone({bytes.data(), bytes.size()}).find(key, stamp);
      const BlockRef block = segment.block_for(table.store, key, stamp);
      ASSERT_EQ(found.first_row, block.zone->first_row(block.slot));
      ASSERT_EQ(found.block.end_row, block.zone->child(block.slot).end_row);
      ++searched;
    }
  }
  EXPECT_GT(searched, 20);
}

TEST(NodeCache, AHeldNodeOutlivesItsParent) {
  NodeCache& cache = NodeCache::instance();
  RandomTable table(profile_named("HugeKeys"));
  std::shared_ptr<IndexNode> zone =
      table.view[0].segment->block_of_row(table.store, 0).zone->shared_from_this();
  cache.set_limit(0);
  cache.trim();
  EXPECT_TRUE(zone->holds_row(0));
  EXPECT_EQ(zone.use_count(), 1);
  zone.reset();
  EXPECT_EQ(cache.size(), 0U);
}

}  // namespace
}  // namespace asof::test
