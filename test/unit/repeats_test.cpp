#include "core/history/repeats.h"

#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Repeats);

TEST_P(Repeats, CountOnce) {
  table.vary_limits();
  EXPECT_EQ(count_rows(table.view, table.store), table.model.rows());
}

TEST_P(Repeats, AreFoundAmongNewRows) {
  for (int round = 0; round < 8; ++round) {
    table.vary_limits();
    Rows rows;
    for (int i = 0; i < 40; ++i) {
      const OwnedRow row{std::string(table.any_key()), table.any_stamp()};
      if (table.model.find(row.key, row.stamp) == nullptr) {
        rows.push_back(row);
      }
    }
    const OwnedRow& old = table.random.pick(table.random.pick(table.writes));
    const bool repeats = round % 2 == 0;
    rows.push_back({repeats ? old.key : "a new key", old.stamp});

    Segment added(write_segment(rows, table.layout, table.store), table.layout);
    const std::optional<RepeatedRow> found = find_repeat(added, table.view, table.store);
    ASSERT_EQ(found.has_value(), repeats);
    if (found) {
      EXPECT_TRUE(found->key == old.key && found->stamp == old.stamp);
    }
  }
}

TEST(CountRows, ReadsNothingWhereSegmentsDoNotOverlap) {
  RandomTable table(profile_named("Stream"));
  table.store.work_left = 0;
  EXPECT_EQ(count_rows(table.view, table.store), table.model.rows());
}

}  // namespace
}  // namespace asof::test
