#include "core/history/view.h"

#include <algorithm>
#include <cfloat>

namespace asof {
namespace {

// A filter this small stays in the CPU's cache while it is in use.
constexpr int64_t kKeysOfCachedFilter = 8192;

double share_of(Interval all, Interval wanted) {
  const auto length = [](Interval interval) {
    return static_cast<double>(interval.max) - static_cast<double>(interval.min) + 1;
  };
  return all.overlaps(wanted) ? length(all.intersection(wanted)) / length(all) : 0;
}

}  // namespace

double View::Member::hidden_share() const {
  const Window& stored = segment->descriptor().window;
  // Never rounded down to nothing.
  return window == stored ? 0
                          : std::max(1 - share_of(stored.checkpoints, window.checkpoints), DBL_MIN);
}

void View::add(std::shared_ptr<Segment> segment, int64_t cut) {
  const Descriptor& added = segment->descriptor();
  const Window kept = added.window.intersection({{kLowest, cut}, {}});
  members_.push_back(
      {std::move(segment), added.keys > kKeysOfCachedFilter, kept.empty() ? Window::none() : kept});
  window_.include(members_.back().window);
  has_restored_ |= (added.flags & kHasRestored) != 0;
  stored_rows_ += added.rows;
  stored_keys_ += added.keys;
  if (added.keys > members_[largest_].segment->descriptor().keys) {
    largest_ = members_.size() - 1;
  }
  dominant_ =
      2 * members_[largest_].segment->descriptor().keys > stored_keys_ ? largest_ : SIZE_MAX;
  key_estimate_.reset();
}

void View::add(const Member& member) { add(member.segment, member.last_checkpoint()); }

std::vector<MergeCandidate> View::merge_candidates() const {
  std::vector<MergeCandidate> candidates;
  candidates.reserve(size());
  for (const Member& member : members_) {
    candidates.push_back({member.segment->descriptor().bytes(), true, member.hidden_share()});
  }
  return candidates;
}

View View::inputs_of(MergePlan plan) const {
  View inputs;
  for (size_t rank = plan.begin; rank < plan.end; ++rank) {
    inputs.add(members_[rank]);
  }
  return inputs;
}

int64_t View::bytes() const {
  int64_t bytes = 0;
  for (const Member& member : members_) {
    bytes += member.segment->descriptor().bytes();
  }
  return bytes;
}

double View::estimate_keys() const {
  if (empty()) {
    return 0;
  }
  if (!key_estimate_) {
    KeySketch all;
    for (const Member& member : members_) {
      all.merge(member.segment->descriptor().sketch);
    }
    key_estimate_ = std::max(std::min(all.estimate(), static_cast<double>(stored_keys_)),
                             static_cast<double>(members_[largest_].segment->descriptor().keys));
  }
  return *key_estimate_;
}

double View::estimate_rows(const Window& window) const {
  double rows = 0;
  for (const Member& member : members_) {
    rows += static_cast<double>(member.segment->descriptor().rows) *
            std::min(share_of(member.segment->descriptor().window.checkpoints,
                              member.window.checkpoints.intersection(window.checkpoints)),
                     share_of(member.window.versions, window.versions));
  }
  return rows;
}

}  // namespace asof
