#include "core/history/first_rows.h"
#include "core/history/key_order.h"
#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Lookups);

const OwnedRow* expected_answer(const Model& model, const Probe& probe, Seek seek) {
  if (seek == Seek::kExact) {
    return model.find(probe.key, probe.bound);
  }
  const History& rows = model.history(probe.key);
  if (seek == Seek::kCeiling) {
    const auto found = rows.lower_bound(probe.bound);
    return found != rows.end() ? &found->second : nullptr;
  }
  const auto after = rows.upper_bound(probe.bound);
  return after != rows.begin() ? &std::prev(after)->second : nullptr;
}

TEST_P(Lookups, FindFloorsCeilingsAndExactRows) {
  Lookup lookup(table.view, table.store);
  std::vector<Probe> all(Lookup::kGroupSize);
  for (int round = 0; round < 45; ++round) {
    table.vary_limits();
    const Seek seek = table.random.one_of({Seek::kFloor, Seek::kCeiling, Seek::kExact});
    const std::span probes(all.data(), 1 + table.random.below(all.size()));
    for (Probe& probe : probes) {
      const OwnedRow& row = table.random.pick(table.random.pick(table.writes));
      probe.key = table.random.one_in(4) ? table.any_key() : row.key;
      probe.bound = table.random.one_in(2) ? table.any_stamp() : row.stamp;
    }
    lookup.find(probes, seek);
    for (Probe& probe : probes) {
      const OwnedRow* expected = expected_answer(table.model, probe, seek);
      ASSERT_EQ(probe.member != nullptr, expected != nullptr) << "round " << round;
      ASSERT_TRUE(expected == nullptr ||
                  (probe.stamp == expected->stamp && probe.flags == expected->flags &&
                   probe.block()->stamp(probe.row) == expected->stamp))
          << "round " << round;
      probe.release(table.store);
    }
  }
}

TEST_P(Lookups, AnswerFloorRequestsInOrder) {
  for (int round = 0; round < 8; ++round) {
    table.vary_limits();
    const Projection projection = table.any_projection();
    const Floors::Test test{table.random.one_in(2), table.any_window()};
    std::vector<FloorRequest> requests(50);
    Rows expected;
    for (FloorRequest& request : requests) {
      request = {table.any_key(), table.any_stamp().checkpoint};
      const OwnedRow* row = table.model.floor(request.key, request.checkpoint);
      if (row != nullptr && test.window.contains(row->stamp) &&
          (test.with_tombstones || (row->flags & kTombstone) == 0)) {
        expected.push_back(table.model.project(*row, projection));
      }
    }

    Collector sink(table.layout, projection);
    Output output(table.view, table.store, projection, sink);
    Floors floors(table.view, table.store, output);
    for (std::span<const FloorRequest> rest = requests; !rest.empty();) {
      output.begin_batch(1 + table.random.below(40));
      rest = rest.subspan(floors.emit(rest, test));
      output.end_batch({});
    }
    ASSERT_TRUE(same_rows(sink.rows, expected)) << "round " << round;
  }
}

TEST_P(Lookups, FindEachKeysFirstRow) {
  for (int round = 0; round < 12; ++round) {
    table.vary_limits();
    const Projection projection = table.any_projection();
    const Seek order = std::array{Seek::kFloor, Seek::kCeiling, Seek::kLastVersion}[round % 3];
    const bool by_version = order == Seek::kLastVersion;
    std::vector<FirstRowRequest> requests(40);
    Rows expected;
    for (FirstRowRequest& request : requests) {
      const Window window = table.any_window();
      request = {table.any_key(), {window.checkpoints, by_version ? window.versions : Interval{}}};
      const KeyRange key = KeyRange::only(request.key);
      const Rows all = table.model.select(
          {&key, 1}, {request.window, std::nullopt, by_version, order != Seek::kCeiling},
          projection);
      expected.insert(expected.end(), all.begin(), all.begin() + (all.empty() ? 0 : 1));
    }

    Collector sink(table.layout, projection);
    Output output(table.view, table.store, projection, sink);
    FirstRows first_rows(table.view, table.store, output);
    for (std::span<const FirstRowRequest> rest = requests; !rest.empty();) {
      output.begin_batch(1 + table.random.below(40));
      rest = rest.subspan(first_rows.emit(rest, order, nullptr));
      output.end_batch({});
    }
    ASSERT_TRUE(same_rows(sink.rows, expected)) << "round " << round;
  }
}

TEST(RoughKeyOrder, SortsByTheFirstFourBytesThatDiffer) {
  const std::vector<Bytes> keys{"src/b", "src/abcdz", "src/", "src/abcda", "src/b", "src/abc"};
  EXPECT_EQ(rough_key_order(keys), (std::vector<uint32_t>{2, 5, 1, 3, 0, 4}));
  EXPECT_TRUE(rough_key_order({}).empty());
}

}  // namespace
}  // namespace asof::test
