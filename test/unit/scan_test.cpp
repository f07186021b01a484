#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Scans);

void check_random_queries(RandomTable& table, bool exact, bool as_of) {
  for (int round = 0; round < 16; ++round) {
    table.vary_limits();
    ASSERT_TRUE(table.answers(table.view, table.any_query(exact, as_of))) << "round " << round;
  }
}

TEST_P(Scans, ReadEverythingBothWays) {
  Query query = table.everything();
  EXPECT_TRUE(table.answers(table.view, query));
  query.selection.backward = true;
  EXPECT_TRUE(table.answers(table.view, query));
}

TEST_P(Scans, ReadKeys) { check_random_queries(table, true, false); }
TEST_P(Scans, ReadKeysAsOf) { check_random_queries(table, true, true); }
TEST_P(Scans, ReadRanges) { check_random_queries(table, false, false); }
TEST_P(Scans, ReadRangesAsOf) { check_random_queries(table, false, true); }

TEST_P(Scans, GiveTheSameRowsInAnyOrder) {
  // The table's segments may repeat rows. These, which split its rows between them, do not.
  const Query all = table.everything();
  std::array<Rows, 3> parts;
  size_t count = 0;
  for (const OwnedRow& row : table.model.select(all.ranges, all.selection, all.projection)) {
    parts[count++ % parts.size()].push_back(row);
  }
  std::vector<Descriptor> segments;
  for (const Rows& rows : parts) {
    if (!rows.empty()) {
      segments.push_back(write_segment(rows, table.layout, table.store));
    }
  }
  const auto sorted = [](Rows rows) {
    std::ranges::sort(rows, {}, [](const OwnedRow& row) { return std::tie(row.key, row.stamp); });
    return rows;
  };
  for (const View& view : {table.view, view_of(segments, table.layout)}) {
    for (int round = 0; round < 16; ++round) {
      Query query = table.any_query(false, round == 0 || round > 5);
      query.selection.any_order = true;
      query.projection.validity = round == 1;
      ASSERT_TRUE(
          same_rows(sorted(table.read(view, query)),
                    sorted(table.model.select(query.ranges, query.selection, query.projection))));
    }
  }
}

// As the inner side of a join with a LIMIT does.
TEST_P(Scans, StartAgainMidway) {
  const Projection projection = table.any_projection();
  Collector sink(table.layout, projection);
  Scan scan(table.view, table.store, projection, sink);
  Rows expected;
  for (int round = 0; round < 12; ++round) {
    const Query query = table.any_query(round % 2 == 0, round % 3 == 0);
    const Rows all = table.model.select(query.ranges, query.selection, projection);
    scan.start(query.ranges, query.selection);
    const size_t count = scan.read(5);
    ASSERT_TRUE(count <= all.size() && (count > 0 || all.empty()));
    expected.insert(expected.end(), all.begin(), all.begin() + count);
  }
  EXPECT_TRUE(same_rows(sink.rows, expected));
}

TEST(Scan, FindsNothingInAnEmptyTable) {
  RandomTable table(profile_named("OneRow"));
  for (int round = 0; round < 8; ++round) {
    EXPECT_TRUE(table.read({}, table.any_query(round % 2 == 0, round < 4)).empty());
  }
}

TEST(Scan, EndsABatchOfWideRowsEarly) {
  RandomTable table(profile_named("WideValues"));
  const Query query = table.everything();
  Collector sink(table.layout, query.projection);
  Scan scan(table.view, table.store, query.projection, sink);
  scan.start(query.ranges, query.selection);
  EXPECT_LT(scan.read(SIZE_MAX), table.model.rows() / 2U);
}

TEST(Scan, SeeksAHotKeysEndsInEveryOrder) {
  RandomTable table(profile_named("HotKey"));
  const KeyRange key = KeyRange::only(table.keys.front());
  for (int order = 0; order < 4; ++order) {
    Collector sink(table.layout, {});
    Scan scan(table.view, table.store, {}, sink);
    const ReadTally& tally = table.store.tally.emplace();
    scan.start({&key, 1}, {{}, std::nullopt, order % 2 == 0, order < 2});
    EXPECT_EQ(scan.read(1), 1U);
    EXPECT_LE(tally.blocks, 4U);
  }
}

}  // namespace
}  // namespace asof::test
