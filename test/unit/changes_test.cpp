#include "core/history/changes.h"

#include "core/history/prune.h"
#include "core/history/row_reader.h"
#include "core/segment/verify.h"
#include "errors.h"
#include "random_changes.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Changing);

TEST_P(Changing, ShowsInEveryWayOfReading) {
  for (int round = 0; round < 24; ++round) {
    if (round % 12 == 0) {
      change_at_random(table);
    }
    table.vary_limits();
    ASSERT_TRUE(table.answers(table.view, table.any_query(round % 2 == 0, round % 4 < 2)));
  }
  table.expect_exact_summaries();
  table.expect_merge_to_change_nothing();
}

TEST_P(Changing, SurvivesMergingTheOverlays) {
  const View bare = table.view;
  change_at_random(table);
  change_at_random(table);
  std::vector<Descriptor> merged;
  for (const View::Member& member : table.view) {
    if (member.overlays) {
      merged.push_back(
          merge_overlays(member.overlays->overlays(), table.layout, table.store).value());
    }
  }
  EXPECT_TRUE(table.answers(with_overlays(bare, open_all(merged, table.store), table.layout),
                            table.everything()));
}

TEST_P(Changing, IsCarriedOverAMerge) {
  const View before = table.view;
  const size_t kept = table.random.below(before.size());
  View present = before.inputs_of({0, kept});
  present.add(
      std::make_shared<Segment>(merge_segments(before.inputs_of({kept, before.size()}),
                                               table.layout, table.store, OnRepeat::kReplace)
                                    .value(),
                                table.layout));
  Overlays overlays = change_at_random(table);

  Changes carried(table.layout, table.store, SIZE_MAX);
  const auto on_conflict = [] {
    ADD_FAILURE() << "a merge was taken for a change";
    return true;
  };
  for (const std::shared_ptr<Segment>& overlay : overlays) {
    rebase({before, table.view, present, on_conflict}, overlay, table.layout, table.store, carried);
  }
  std::ranges::move(open_all(carried.write(table.store), table.store),
                    std::back_inserter(overlays));
  EXPECT_TRUE(table.answers(with_overlays(present, overlays, table.layout), table.everything()));
}

TEST_P(Changing, APruneDeletesWhatTheRuleSays) {
  const int64_t horizon = table.any_stamp().checkpoint;
  const Rows rows = all_rows(table);
  for (size_t i = 0; i < rows.size(); ++i) {
    const OwnedRow* next =
        i + 1 < rows.size() && rows[i + 1].key == rows[i].key ? &rows[i + 1] : nullptr;
    const bool is_last = next == nullptr || next->stamp.checkpoint >= horizon;
    const bool next_is_restored = next != nullptr && (next->flags & kRestored) != 0;
    if (rows[i].stamp.checkpoint < horizon &&
        (!is_last || ((rows[i].flags & kTombstone) != 0 && !next_is_restored))) {
      table.model.erase(rows[i]);
    }
  }
  table.view = with_overlays(table.view,
                             open_all(write_prune(table.view, horizon, table.store), table.store),
                             table.layout);
  EXPECT_TRUE(table.answers(table.view, table.everything()));
  for (int round = 0; round < 8; ++round) {
    ASSERT_TRUE(table.answers(table.view, table.any_query(round % 2 == 0, true)));
  }
}

// One key, whose row n is at checkpoint n, over several stripes.
class LongKey : public testing::Test {
 protected:
  static constexpr int64_t kRows = 3 * int64_t{kStripeRows} + 5;

  LongKey() {
    SegmentWriter writer(layout, store);
    for (int64_t row = 0; row < kRows; ++row) {
      const Cell cell = Cell::of_integer(row);
      writer.add({"k", {row, 0}, 0, {&cell, 1}});
    }
    view.add(std::make_shared<Segment>(writer.finish(), layout));
  }

  void apply(const ColumnSpec& field, Interval rows) {
    OverlayWriter writer(view[0].descriptor().nonce, store);
    for (int64_t row = rows.min; row <= rows.max; ++row) {
      writer.add(field, row, Cell::of_integer(-row));
    }
    view = with_overlays(view, {open_overlay(writer.finish())}, layout);
  }

  // The checkpoint and the value.
  std::optional<std::pair<int64_t, int64_t>> find(Seek seek, int64_t checkpoint) {
    Probe probe;
    probe.key = "k";
    probe.bound = {checkpoint, 0};
    Lookup(view, store).find({&probe, 1}, seek);
    probe.release(store);
    if (probe.member == nullptr) {
      return std::nullopt;
    }
    RowReader reader(view, layout, store);
    return std::pair(probe.stamp.checkpoint, reader.find("k", probe.stamp)->cells[0].integer());
  }

  const Layout layout{0, {{1, ColumnKind::kInteger, 7}}};
  MemoryStore store;
  View view;
};

TEST_F(LongKey, ALookUpStepsOverWholeStripesOfDeletions) {
  constexpr int64_t kLast = 3 * int64_t{kStripeRows};
  apply(layout.columns[0], {kStripeRows - 2, kStripeRows + 1});
  EXPECT_EQ(find(Seek::kExact, kStripeRows),
            std::pair(int64_t{kStripeRows}, -int64_t{kStripeRows}));
  apply(kDeletionField, {kStripeRows - 1, kLast});
  EXPECT_EQ(find(Seek::kFloor, kLast),
            std::pair(int64_t{kStripeRows - 2}, 2 - int64_t{kStripeRows}));
  EXPECT_EQ(find(Seek::kCeiling, kStripeRows - 1), std::pair(kLast + 1, kLast + 1));
  EXPECT_EQ(find(Seek::kExact, kStripeRows), std::nullopt);
  apply(kDeletionField, {0, kStripeRows - 2});
  EXPECT_EQ(find(Seek::kFloor, kLast), std::nullopt);
}

TEST_F(LongKey, AnOverlayPastItsSegmentIsRefused) {
  constexpr int64_t kFar = int64_t{1} << 42;
  EXPECT_EQ(error_of([&] { apply(kDeletionField, {kFar, kFar}); }), Error::Kind::kCorrupt);
}

TEST_F(LongKey, AnOverlayOfAnotherTypeIsRefused) {
  EXPECT_EQ(error_of([&] {
              apply({1, ColumnKind::kInteger, 8}, {0, 0});
            }),
            Error::Kind::kLayoutChanged);
}

}  // namespace
}  // namespace asof::test
