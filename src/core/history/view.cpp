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

std::optional<int64_t> View::Member::last_restored() const {
  if (overlays && (overlays->segment_flags() & kSetsRestored) != 0) {
    return last_checkpoint();
  }
  return (descriptor().flags & kHasRestored) != 0 ? std::optional(descriptor().last_restored)
                                                  : std::nullopt;
}

double View::Member::waste() const {
  const Descriptor& stored = descriptor();
  if (window == stored.window && !overlays && !segment->has_dropped_columns()) {
    return 0;
  }
  double share = 1 - share_of(stored.window.checkpoints, window.checkpoints);
  if (overlays) {
    share += static_cast<double>(overlays->deletions()) / static_cast<double>(stored.rows) +
             static_cast<double>(overlays->bytes()) / static_cast<double>(stored.bytes());
  }
  return std::max(share, DBL_MIN);
}

bool View::Member::operator==(const Member& other) const {
  const auto nonce_of = [](const auto& stored) { return stored->descriptor().nonce; };
  return nonce_of(segment) == nonce_of(other.segment) && window == other.window &&
         (overlays && other.overlays
              ? std::ranges::equal(overlays->overlays(), other.overlays->overlays(), {}, nonce_of,
                                   nonce_of)
              : overlays == other.overlays);
}

void View::add(std::shared_ptr<Segment> segment, int64_t cut,
               std::shared_ptr<OverlayStack> overlays) {
  const Descriptor& added = segment->descriptor();
  const Window kept = added.window.intersection({{kLowest, cut}, {}});
  members_.push_back({std::move(segment), std::move(overlays), added.keys > kKeysOfCachedFilter,
                      kept.empty() ? Window::none() : kept, stored_rows_});
  window_.include(members_.back().window);
  has_restored_ |= members_.back().last_restored().has_value();
  stored_rows_ += added.rows;
  stored_keys_ += added.keys;
  if (added.keys > members_[largest_].descriptor().keys) {
    largest_ = members_.size() - 1;
  }
  dominant_ = 2 * members_[largest_].descriptor().keys > stored_keys_ ? largest_ : SIZE_MAX;
  key_estimate_.reset();
}

void View::add(const Member& member) {
  add(member.segment, member.last_checkpoint(), member.overlays);
}

const View::Member* View::find(uint64_t nonce) const {
  const auto found = std::ranges::find_if(
      members_, [&](const Member& member) { return member.descriptor().nonce == nonce; });
  return found != members_.end() ? &*found : nullptr;
}

std::vector<MergeCandidate> View::merge_candidates() const {
  std::vector<MergeCandidate> candidates;
  candidates.reserve(size());
  for (const Member& member : members_) {
    candidates.push_back({weight_of(member.descriptor()), true, member.waste()});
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
    bytes += member.descriptor().bytes() + (member.overlays ? member.overlays->bytes() : 0);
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
      all.merge(member.descriptor().sketch);
    }
    key_estimate_ = std::max(std::min(all.estimate(), static_cast<double>(stored_keys_)),
                             static_cast<double>(members_[largest_].descriptor().keys));
  }
  return *key_estimate_;
}

double View::estimate_rows(const Window& window) const {
  double rows = 0;
  for (const Member& member : members_) {
    const int64_t deleted = member.overlays ? member.overlays->deletions() : 0;
    rows += static_cast<double>(std::max<int64_t>(member.descriptor().rows - deleted, 0)) *
            std::min(share_of(member.descriptor().window.checkpoints,
                              member.window.checkpoints.intersection(window.checkpoints)),
                     share_of(member.window.versions, window.versions));
  }
  return rows;
}

}  // namespace asof
