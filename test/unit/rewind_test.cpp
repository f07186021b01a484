#include "core/history/rewind.h"

#include "core/history/repeats.h"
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
  const Query all = table.everything();
  const int64_t from = table.any_stamp().checkpoint;
  std::optional<int64_t> last;
  bool restored_later = false;
  for (const OwnedRow& row : table.model.select(all.ranges, all.selection, {})) {
    last = std::max(last, std::optional(row.stamp.checkpoint));
    restored_later |= row.stamp.checkpoint > from && (row.flags & kRestored) != 0;
  }
  EXPECT_EQ(count_rows(table.view, table.store), table.model.rows());
  EXPECT_EQ(find_last_checkpoint(table.view, table.store), last);
  EXPECT_EQ(find_restored_after(table.view, table.store, from).has_value(), restored_later);
}

TEST_P(Rewinds, AreFoldedInByAMerge) {
  rewind_at_random(table);
  ASSERT_EQ(table.view.window().empty(), table.model.rows() == 0);
  if (table.model.rows() > 0) {
    const Descriptor merged =
        merge_segments(table.view, table.layout, table.store, table.store, OnRepeat::kReplace);
    EXPECT_EQ(merged.rows, table.model.rows());
    EXPECT_TRUE(table.answers(view_of({&merged, 1}, table.layout), table.everything()));
  }
}

}  // namespace
}  // namespace asof::test
