#pragma once

#include <algorithm>

#include "core/segment/row.h"

namespace asof {

// Gives out an index's hits by key, in either direction, and then by their first checkpoint.
class HitQueue {
 public:
  struct Hit {
    std::string key;
    Interval checkpoints;
    std::optional<size_t> tag;
  };

  // Empties it.
  void reset(bool backward) {
    backward_ = backward;
    heap_.clear();
    free_.clear();
    used_ = 0;
    memory_ = 0;
  }
  bool empty() const { return heap_.empty(); }
  size_t memory() const { return memory_; }  // of all that was pushed since reset()

  // Several segments often give the same hit, which is mostly left out then unless it has a tag.
  void push(Bytes key, Interval checkpoints, std::optional<size_t> tag) {
    const uint64_t head = head_of(key);
    recent_.resize(heap_.size() < kFewRecent ? std::max(recent_.size(), kFewRecent) : kManyRecent);
    uint32_t& recent = recent_[(head * kGoldenRatio >> 53) & (recent_.size() - 1)];
    if (!tag && recent < used_ && hits_[recent].key == key &&
        hits_[recent].checkpoints == checkpoints) {
      return;
    }
    const size_t slot = take_slot();
    recent = static_cast<uint32_t>(slot);
    Hit& hit = hits_[slot];
    hit.key.resize(key.size());
    copy_short(hit.key.data(), key);
    hit.checkpoints = checkpoints;
    hit.tag = tag;
    heap_.push_back({backward_ ? ~head : head, slot});
    std::push_heap(heap_.begin(), heap_.end(), GoesLater{this});
    memory_ += sizeof(Place) + sizeof(Hit) + key.size();
  }
  // The hit lasts until the next push().
  const Hit& pop() {
    std::pop_heap(heap_.begin(), heap_.end(), GoesLater{this});
    free_.push_back(heap_.back().slot);
    heap_.pop_back();
    return hits_[free_.back()];
  }

  // In no order.
  void for_each(auto visit) const {
    std::ranges::for_each(heap_, [&](Place place) { visit(hits_[place.slot]); });
  }

 private:
  static constexpr size_t kFewRecent = 32;
  static constexpr size_t kManyRecent = 2048;  // for the top 11 bits of a hash
  static constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

  struct Place {
    uint64_t head;  // of the key, flipped for a backward order
    size_t slot;
  };

  struct GoesLater {
    bool operator()(Place a, Place b) const {
      if (a.head != b.head) {
        return a.head > b.head;
      }
      const Hit& first = queue->hits_[a.slot];
      const Hit& second = queue->hits_[b.slot];
      const int order = first.key.compare(second.key);
      return order != 0 ? (order > 0) != queue->backward_
                        : first.checkpoints.min > second.checkpoints.min;
    }
    const HitQueue* queue;
  };

  size_t take_slot() {
    if (!free_.empty()) {
      const size_t slot = free_.back();
      free_.pop_back();
      return slot;
    }
    if (used_ == hits_.size()) {
      hits_.emplace_back();
    }
    return used_++;
  }

  bool backward_ = false;
  std::vector<Place> heap_;
  // Slots are used again, so that their keys seldom allocate.
  std::vector<Hit> hits_;
  size_t used_ = 0;
  std::vector<size_t> free_;
  size_t memory_ = 0;
  // Slots by a hash of their key. What they hold is compared, so nothing is chained or cleared.
  std::vector<uint32_t> recent_;
};

}  // namespace asof
