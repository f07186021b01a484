#include "core/history/repeats.h"
#include "core/segment/verify.h"
#include "random_table.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Merges);

TEST_P(Merges, ChangeNoAnswerInAnyOrder) {
  std::vector<Descriptor> segments = table.segments;
  do {
    table.vary_limits();
    const size_t count = std::min(segments.size(), 2 + table.random.below(segments.size()));
    const auto first = segments.begin() + table.random.below(segments.size() - count + 1);
    *first = merge_segments(view_of({first, count}, table.layout), table.layout, table.store,
                            OnRepeat::kReplace)
                 .value();
    segments.erase(first + 1, first + count);
    ASSERT_TRUE(table.answers(view_of(segments, table.layout), table.everything()));
  } while (segments.size() > 1);

  const Descriptor& merged = segments.front();
  EXPECT_TRUE(verify_segment(merged, table.store).empty());
  EXPECT_EQ(merged.rows, table.model.rows());
  EXPECT_EQ(merged.keys, table.model.keys());
  EXPECT_EQ(merged.first_write, 1);
  EXPECT_EQ(merged.last_write, std::ssize(table.segments));
  EXPECT_TRUE((merged.flags & kMayRepeat) != 0);
}

TEST(Merge, ThrowsOnlyForARepeatThatIsNotWeak) {
  MemoryStore store;
  const auto merge_with = [&](uint8_t flags) {
    const std::array segments{write_segment({{"a", {1, 2}}}, {}, store),
                              write_segment({{"a", {1, 2}, flags}}, {}, store)};
    return merge_segments(view_of(segments, {}), {}, store, OnRepeat::kThrow).value();
  };
  EXPECT_EQ(merge_with(kWeak).rows, 1);
  EXPECT_THROW(merge_with(0), RepeatedRow);
}

}  // namespace
}  // namespace asof::test
