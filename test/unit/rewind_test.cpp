#include "random_changes.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Rewinds);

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
