#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Rewinds);

// Replays the table's writes with rewinds between some of them, and after the last.
void rewind_at_random(RandomTable& table) {
  std::vector<int64_t> cuts(table.writes.size());
  int64_t cut = table.any_stamp().checkpoint;
  for (size_t i = cuts.size(); i-- > 0;) {
    cuts[i] = cut;
    cut = table.random.one_in(3) ? std::min(cut, table.any_stamp().checkpoint) : cut;
  }
  table.model = {};
  View view;
  for (size_t i = 0; i < cuts.size(); ++i) {
    for (const OwnedRow& row : table.writes[i]) {
      if (row.stamp.checkpoint <= cuts[i]) {
        table.model.write(row);
      }
    }
    view.add(table.view[i].segment, cuts[i]);
  }
  table.view = view;
}

TEST_P(Rewinds, HideRowsFromEveryWayOfReading) {
  rewind_at_random(table);
  for (int round = 0; round < 24; ++round) {
    ASSERT_TRUE(table.answers(table.view, table.any_query(round % 2 == 0, round % 4 < 2)));
  }
}

TEST_P(Rewinds, LeaveExactSummaries) {
  rewind_at_random(table);
  table.expect_exact_summaries();
}

TEST_P(Rewinds, AreFoldedInByAMerge) {
  rewind_at_random(table);
  table.expect_merge_to_change_nothing();
}

}  // namespace
}  // namespace asof::test
