#include "core/history/merge_policy.h"

#include <algorithm>
#include <vector>

namespace asof {
namespace {

constexpr int64_t kGrowth = 4;
// A merge is one transaction, and needs room for its output while its inputs remain.
constexpr int64_t kMaxMergeBytes = int64_t{64} << 30;
// Below this a merge's fixed cost dominates, so it waits for more inputs.
constexpr int64_t kTinyMergeBytes = 64 << 10;
constexpr size_t kMinTinyInputs = 8;
// Above this a merge leaves an eighth of its size in younger segments. Reading the newest rows
// then touches at most nine times their size, since only segments are ordered by checkpoint.
constexpr int64_t kTailFromBytes = 256 << 10;
constexpr int64_t kTailShare = 8;
// Sizes that fall off slowly never reach kGrowth. Past this many segments something merges anyway.
constexpr size_t kTooManySegments = 32;

// A segment is rewritten alone once this much of it is outdated.
constexpr double kWasteShare = 0.25;
// Less is not worth a merge of its own, or each UPDATE of a small table would cause one.
constexpr double kLeastWasteBytes = 16 << 10;

// Every manifest repeats the tiny overlays, so these are merged at once.
constexpr int64_t kTinyOverlayBytes = 4 << 10;
// Overlays are merged while the manifest is locked, so this bounds the wait.
constexpr int64_t kMaxOverlayMergeBytes = int64_t{64} << 20;

struct Inputs {
  void add(int64_t size) {
    bytes += size;
    largest = std::max(largest, size);
    ++count;
  }
  bool fit() const { return count <= kMaxMergeInputs && bytes <= kMaxMergeBytes; }
  bool pay() const {
    return bytes >= kGrowth * largest && (bytes >= kTinyMergeBytes || count >= kMinTinyInputs);
  }

  int64_t bytes = 0;
  int64_t largest = 0;
  size_t count = 0;
};

// Calls `visit(plan, inputs)` for each run that starts at `begin` and could be merged.
template <class Visit>
void for_each_run(std::span<const MergeCandidate> segments, size_t begin, Visit visit) {
  Inputs inputs;
  inputs.add(segments[begin].bytes);
  for (size_t last = begin + 1; last < segments.size() && segments[last].joins_previous; ++last) {
    inputs.add(segments[last].bytes);
    if (!inputs.fit()) {
      return;
    }
    visit(MergePlan{begin, last + 1}, inputs);
  }
}

std::optional<MergePlan> first_wasting_over(double share, double bytes,
                                            std::span<const MergeCandidate> segments) {
  for (size_t i = 0; i < segments.size(); ++i) {
    if (segments[i].waste > share &&
        std::min(segments[i].waste, 1.0) * static_cast<double>(segments[i].bytes) >= bytes) {
      return MergePlan{i, i + 1};
    }
  }
  return std::nullopt;
}

std::optional<MergePlan> smallest_run_of(size_t count, std::span<const MergeCandidate> segments) {
  std::optional<MergePlan> best;
  int64_t best_bytes = 0;
  for (size_t begin = 0; begin < segments.size(); ++begin) {
    for_each_run(segments, begin, [&](MergePlan plan, const Inputs& inputs) {
      if (inputs.count == count && (!best || inputs.bytes < best_bytes)) {
        best = plan;
        best_bytes = inputs.bytes;
      }
    });
  }
  return best;
}

}  // namespace

std::optional<MergePlan> plan_merge(std::span<const MergeCandidate> segments) {
  std::vector<int64_t> bytes_from(segments.size() + 1);
  for (size_t i = segments.size(); i-- > 0;) {
    bytes_from[i] = bytes_from[i + 1] + segments[i].bytes;
  }
  // The oldest start and the longest run: what would cascade is then written once.
  std::optional<MergePlan> chosen;
  for (size_t begin = 0; begin < segments.size() && !chosen; ++begin) {
    for_each_run(segments, begin, [&](MergePlan plan, const Inputs& inputs) {
      if (inputs.pay() &&
          (inputs.bytes <= kTailFromBytes || bytes_from[plan.end] >= inputs.bytes / kTailShare)) {
        chosen = plan;
      }
    });
  }
  if (!chosen) {
    chosen = first_wasting_over(kWasteShare, kLeastWasteBytes, segments);
  }
  const auto can_grow = [](const MergeCandidate& segment) {
    return segment.bytes <= kMaxMergeBytes / kGrowth;
  };
  if (!chosen &&
      static_cast<size_t>(std::ranges::count_if(segments, can_grow)) > kTooManySegments) {
    return smallest_run_of(kGrowth, segments);
  }
  return chosen;
}

std::optional<MergePlan> plan_merge_of_newest(std::span<const MergeCandidate> segments) {
  std::optional<MergePlan> chosen;
  Inputs inputs;
  // With too many segments, the run that comes nearest to paying. Always taking the last few would
  // rewrite the previous result each time.
  double best_growth = 1;
  for (size_t begin = segments.size(); begin-- > 0;) {
    inputs.add(segments[begin].bytes);
    if (!inputs.fit()) {
      break;
    }
    const double growth = static_cast<double>(inputs.bytes) / static_cast<double>(inputs.largest);
    if (inputs.pay() || (segments.size() > kTooManySegments && growth > best_growth)) {
      chosen = {begin, segments.size()};
      best_growth = growth;
    }
  }
  return chosen;
}

std::optional<MergePlan> plan_merge_of_overlays(std::span<const MergeCandidate> overlays) {
  std::optional<MergePlan> chosen;
  Inputs inputs;
  for (size_t begin = overlays.size(); begin-- > 0;) {
    inputs.add(overlays[begin].bytes);
    if (inputs.bytes > kMaxOverlayMergeBytes) {
      break;
    }
    const bool small = inputs.bytes <= kTinyMergeBytes &&
                       (inputs.largest <= kTinyOverlayBytes || inputs.bytes >= 2 * inputs.largest);
    if (inputs.count > 1 && (small || (overlays.size() >= kMinTinyInputs && inputs.pay()))) {
      chosen = {begin, overlays.size()};
    }
  }
  return chosen;
}

std::optional<MergePlan> plan_compaction(std::span<const MergeCandidate> segments) {
  // With more than one merge to go, the small ones go first.
  if (const std::optional<MergePlan> full = smallest_run_of(kMaxMergeInputs, segments)) {
    return full;
  }
  std::optional<MergePlan> chosen;
  for (size_t begin = 0; begin < segments.size() && !chosen; ++begin) {
    for_each_run(segments, begin, [&](MergePlan plan, const Inputs& /*inputs*/) { chosen = plan; });
  }
  return chosen ? chosen : first_wasting_over(0, 0, segments);
}

}  // namespace asof
