#include "core/history/view.h"

#include <algorithm>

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

void View::add(std::shared_ptr<Segment> segment) {
  const Descriptor& added = segment->descriptor();
  members_.push_back({std::move(segment), added.keys > kKeysOfCachedFilter, added.window});
  window_.include(added.window);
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
            std::min(share_of(member.window.checkpoints, window.checkpoints),
                     share_of(member.window.versions, window.versions));
  }
  return rows;
}

}  // namespace asof
