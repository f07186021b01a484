#pragma once

#include <memory>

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
    Window window;  // the descriptor's, here so that ruling segments out reads one array
  };

  // Segments come in the order of their writes.
  void add(std::shared_ptr<Segment> segment);

  size_t size() const { return members_.size(); }
  bool empty() const { return members_.empty(); }
  const Member& operator[](size_t rank) const { return members_[rank]; }
  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }

  const Window& window() const { return window_; }
  bool has_restored() const { return has_restored_; }

  // A wanted key is most likely in a segment that has most of them, and its filters are the
  // largest.
  bool is_worth_filtering(size_t rank) const { return rank != largest_ || !largest_dominates_; }

  int64_t bytes() const;
  // Counts a row once for each segment that has it.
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
  bool largest_dominates_ = false;
  mutable std::optional<double> key_estimate_;
};

}  // namespace asof
