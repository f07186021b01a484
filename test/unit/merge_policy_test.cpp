#include "core/history/merge_policy.h"

#include <cmath>

#include "random.h"

namespace asof::test {
namespace {

using Candidates = std::vector<MergeCandidate>;

// Writes segments of `size_of(i)` bytes, merging after each as `plan_for` says.
template <class SizeOf>
void check_stream(decltype(plan_merge) plan_for, SizeOf size_of) {
  constexpr int kWrites = 3000;
  Candidates segments;
  int64_t written = 0;
  int64_t rewritten = 0;
  for (int i = 0; i < kWrites; ++i) {
    segments.push_back({size_of(i), true});
    written += segments.back().bytes;
    while (const std::optional<MergePlan> plan = plan_for(segments)) {
      ASSERT_TRUE(plan->begin + 2 <= plan->end && plan->end <= segments.size());
      for (size_t input = plan->begin + 1; input < plan->end; ++input) {
        segments[plan->begin].bytes += segments[input].bytes;
      }
      rewritten += segments[plan->begin].bytes;
      segments.erase(segments.begin() + plan->begin + 1, segments.begin() + plan->end);
    }
    ASSERT_LE(segments.size(), 32U) << "after write " << i;
  }
  EXPECT_LE(rewritten, written * std::log2(kWrites));
}

void check_streams(decltype(plan_merge) plan_for) {
  Random random;
  check_stream(plan_for, [](int) { return 400; });
  check_stream(plan_for, [](int) { return 1 << 20; });
  check_stream(plan_for, [](int i) { return i % 100 == 0 ? 50 << 20 : 400; });
  check_stream(plan_for, [&](int) { return 400 << random.below(16); });
  check_stream(plan_for,
               [](int i) { return 400 + static_cast<int64_t>(1e8 * std::pow(0.7, i % 50)); });
}

TEST(MergePolicy, BoundsSegmentsAndRewriting) { check_streams(plan_merge); }

TEST(MergePolicy, BoundsATransactionsSegmentsAndRewriting) { check_streams(plan_merge_of_newest); }

TEST(MergePolicy, NeverCrossesAGapOrTakesTooManyInputs) {
  Random random;
  for (int round = 0; round < 100; ++round) {
    Candidates segments(random.below(200));
    for (MergeCandidate& segment : segments) {
      segment = {400 << random.below(12), !random.one_in(2 + round)};
    }
    for (const std::optional<MergePlan>& plan : {plan_merge(segments), plan_compaction(segments)}) {
      if (plan) {
        ASSERT_TRUE(plan->begin + 2 <= plan->end && plan->end <= segments.size());
        EXPECT_LE(plan->end - plan->begin, kMaxMergeInputs);
        for (size_t i = plan->begin + 1; i < plan->end; ++i) {
          EXPECT_TRUE(segments[i].joins_previous);
        }
      }
    }
  }
}

TEST(MergePolicy, OnlyCompactionRewritesALargeSegmentForASmallOne) {
  const Candidates segments{{1 << 30, true}, {400, true}};
  EXPECT_FALSE(plan_merge(segments));
  EXPECT_FALSE(plan_merge_of_newest(segments));
  EXPECT_EQ(plan_compaction(segments), (MergePlan{0, 2}));
  EXPECT_FALSE(plan_compaction({segments.data(), 1}));
}

}  // namespace
}  // namespace asof::test
