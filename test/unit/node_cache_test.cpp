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
