// Which neighbouring segments to merge. A merge must make its largest input four times larger, so a
// row is rewritten O(log n) times and a look-up meets O(log n) segments.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace asof {

constexpr size_t kMaxMergeInputs = 64;

// Segments [begin, end), oldest first.
struct MergePlan {
  size_t begin;
  size_t end;

  bool operator==(const MergePlan&) const = default;
};

struct MergeCandidate {
  int64_t bytes;
  bool joins_previous;  // nothing in flight or being merged comes between them
  double waste = 0;     // the share of it that rewinds, deletions and overlays have outdated
};

std::optional<MergePlan> plan_merge(std::span<const MergeCandidate> segments);

// For a transaction's own segments. The result takes a new place, so it must include the newest.
std::optional<MergePlan> plan_merge_of_newest(std::span<const MergeCandidate> segments);

// For the overlays on one segment. A merge of them must include the newest.
std::optional<MergePlan> plan_merge_of_overlays(std::span<const MergeCandidate> overlays);

// The next step towards as few segments as possible.
std::optional<MergePlan> plan_compaction(std::span<const MergeCandidate> segments);

}  // namespace asof
