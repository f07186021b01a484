#include "core/history/pending_rows.h"

#include "core/history/repeats.h"
#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Pending);

void check_questions(const PendingRows& pending, const Model& model, Bytes key, Stamp stamp) {
  EXPECT_EQ(pending.contains(key, stamp), model.find(key, stamp) != nullptr);
  const History& rows = model.history(key);
  const auto [first, last] = rows.equal_range(stamp);
  const Neighbours found = pending.neighbours(key, stamp);
  EXPECT_TRUE(first == rows.begin() ? !found.previous : found.previous == std::prev(first)->first);
  EXPECT_TRUE(last == rows.end() ? !found.next : found.next == last->first);
}

TEST_P(Pending, RowsSurviveSpills) {
  MemoryStore scratch;
  PendingRows pending(table.layout, scratch, OnRepeat::kReplace, true);
  Model added;
  // Enough spills for the runs to be merged on the way.
  const size_t rows_per_spill = table.profile.rows / 100 + 1;
  for (const Rows& rows : table.writes) {
    for (const OwnedRow& row : rows) {
      pending.add({row.key, row.stamp, row.flags, cells_of(row, table.layout)});
      added.write(row);
      if (table.random.one_in(rows_per_spill)) {
        check_questions(pending, added, row.key, row.stamp);
        check_questions(pending, added, table.any_key(), table.any_stamp());
        pending.spill();
      }
    }
  }
  const Descriptor written = pending.write(table.store);
  EXPECT_TRUE(table.answers(view_of({&written, 1}, table.layout), table.everything()));
}

TEST(PendingRows, RestoredRowsComeBeforeThePresentOnes) {
  const Layout layout;
  MemoryStore store;
  PendingRows pending(layout, store, OnRepeat::kReplace, false);
  pending.add({"a", {1, 0}, 0, {}});
  pending.add({"b", {1, 0}, 0, {}});
  pending.spill();
  const PendingRows::Runs earlier = pending.take();
  EXPECT_TRUE(pending.empty());

  pending.add({"a", {1, 0}, kRestored, {}});
  pending.spill();
  pending.restore(earlier);
  const Descriptor written = pending.write(store);
  EXPECT_EQ(written.rows, 2);
  EXPECT_TRUE((written.flags & kHasRestored) != 0);
}

TEST(PendingRows, RefuseARepeatWhetherOrNotItWasSpilled) {
  const Layout layout;
  MemoryStore store;
  for (const bool spilled : {false, true}) {
    PendingRows pending(layout, store, OnRepeat::kThrow, false);
    pending.add({"a", {1, 0}, 0, {}});
    if (spilled) {
      pending.spill();
    }
    pending.add({"a", {1, 0}, 0, {}});
    EXPECT_THROW(pending.write(store), RepeatedRow);
  }
}

}  // namespace
}  // namespace asof::test
