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

}  // namespace
}  // namespace asof::test
