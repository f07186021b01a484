#pragma once

#include <memory>

#include "core/history/merge_policy.h"
#include "core/overlay/overlay_stack.h"
#include "core/segment/cursor.h"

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
    std::shared_ptr<OverlayStack> overlays;  // null if it has none
    bool has_large_filter;
    // The descriptor's, less what a rewind has cut off. Rows above it are not the table's.
    Window window;
    int64_t first_number;  // the view numbers its stored rows through all its segments

    const Descriptor& descriptor() const { return segment->descriptor(); }
    int64_t last_checkpoint() const { return window.checkpoints.max; }
    // No restored row is after this checkpoint.
    std::optional<int64_t> last_restored() const;
    bool has_wide_values() const {
      return ((descriptor().flags | (overlays ? overlays->segment_flags() : 0)) & kHasWideValues) !=
             0;
    }
    // Whether its window may be wider than its rows.
    bool has_lost_rows() const {
      return window != descriptor().window || (overlays && overlays->deletions() > 0);
    }
    // Roughly, how much of it a rewrite would save; 0 only if that would change nothing.
    double waste() const;
    // Whether it has the same rows, stored in the same way.
    bool operator==(const Member& other) const;

    Cursor cursor(PageStore& store, const Window& wanted, bool backward = false) const {
      return {*segment, overlays.get(), store, wanted.intersection(window), backward};
    }
    uint8_t flags(PageStore& store, const HeldBlock& block, uint32_t row) const {
      const uint8_t stored = block->flags(row);
      return overlays ? overlays->flags(store, block.first_row() + row, stored) : stored;
    }
  };

  // Segments come in the order of their writes. Their rows after checkpoint `cut` are hidden.
  void add(std::shared_ptr<Segment> segment, int64_t cut = kHighest,
           std::shared_ptr<OverlayStack> overlays = nullptr);
  void add(const Member& member);
  void reserve(size_t segments) { members_.reserve(segments); }

  size_t size() const { return members_.size(); }
  bool empty() const { return members_.empty(); }
  const Member& operator[](size_t rank) const { return members_[rank]; }
  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }

  // Null if the view lacks the segment with this nonce.
  const Member* find(uint64_t nonce) const;
  const Member& member_of_row(int64_t number) const {
    return members_[first_where(1, size(),
                                [&](size_t rank) { return members_[rank].first_number > number; }) -
                    1];
  }

  const Window& window() const { return window_; }
  bool has_restored() const { return has_restored_; }

  // Whether a segment could have the key. `expected` says that the table most likely does: it is
  // then likely in a segment that has most of the keys, whose large filter is not worth loading.
  bool may_contain(PageStore& store, size_t rank, Bytes key, const KeyHash& hash,
                   bool expected) const {
    return (expected && is_dominant(rank)) || members_[rank].segment->may_contain(store, key, hash);
  }
  bool is_dominant(size_t rank) const { return rank == dominant_; }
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

  int64_t bytes() const;  // overlays included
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
