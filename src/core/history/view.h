#pragma once

#include <memory>

#include "core/history/merge_policy.h"
#include "core/segment/segment.h"

namespace asof {

// Of rows with the same key and stamp, the one with the highest precedence is the table's: the
// last that was not written by DO NOTHING, or else the first.
inline int64_t precedence_of(size_t rank, uint8_t flags) {
  return (flags & kWeak) != 0 ? -1 - static_cast<int64_t>(rank) : static_cast<int64_t>(rank);
}

// The segments that make up a table for one reader. A segment's place in it is its rank.
class View {
 public:
  struct Member {
    std::shared_ptr<Segment> segment;
    bool has_large_filter;
    // The descriptor's, less what a rewind has cut off. Rows above it are not the table's.
    Window window;

    int64_t last_checkpoint() const { return window.checkpoints.max; }
    // Roughly, of its rows.
    double hidden_share() const;
  };

  // Segments come in the order of their writes. Their rows after checkpoint `cut` are hidden.
  void add(std::shared_ptr<Segment> segment, int64_t cut = kHighest);
  void add(const Member& member);
  void reserve(size_t segments) { members_.reserve(segments); }

  size_t size() const { return members_.size(); }
  bool empty() const { return members_.empty(); }
  const Member& operator[](size_t rank) const { return members_[rank]; }
  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }

  const Window& window() const { return window_; }
  bool has_restored() const { return has_restored_; }

  // Whether a segment could have the key. `expected` says that the table most likely does: it is
  // then likely in a segment that has most of the keys, whose large filter is not worth loading.
  bool may_contain(PageStore& store, size_t rank, Bytes key, const KeyHash& hash,
                   bool expected) const {
    return (expected && rank == dominant_) || members_[rank].segment->may_contain(store, key, hash);
  }
  // Prepares for may_contain() on the segments that overlap `window`.
  void prefetch_filters(PageStore& store, Bytes key, const KeyHash& hash,
                        const Window& window) const {
    for (size_t rank = 0; rank < members_.size(); ++rank) {
      if (members_[rank].has_large_filter && rank != dominant_ &&
          window.overlaps(members_[rank].window)) {
        members_[rank].segment->prefetch_filter(store, key, hash);
      }
    }
  }

  // One for each segment, with nothing between them.
  std::vector<MergeCandidate> merge_candidates() const;
  View inputs_of(MergePlan plan) const;

  int64_t bytes() const;
  // Counts a row once for each segment that has it, hidden or not.
  int64_t stored_rows() const { return stored_rows_; }
  double estimate_keys() const;
  // Assumes that each segment's rows are spread evenly over its window.
  double estimate_rows(const Window& window) const;

 private:
  std::vector<Member> members_;
  Window window_ = Window::none();
  bool has_restored_ = false;
  int64_t stored_rows_ = 0;
  int64_t stored_keys_ = 0;
  size_t largest_ = 0;
  size_t dominant_ = SIZE_MAX;
  mutable std::optional<double> key_estimate_;
};

}  // namespace asof
