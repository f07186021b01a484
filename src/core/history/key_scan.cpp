#include "core/history/key_scan.h"

#include <algorithm>

namespace asof {
namespace {

// Where versions ignore checkpoints every round reads the whole key, so rounds grow large.
constexpr size_t kMaxVersionRound = size_t{1} << 17;
constexpr size_t kMaxStoredRound = 1024;

}  // namespace

void KeyScan::start(Bytes key, const Selection& selection) {
  key_ = key;
  hash_ = KeyHash(key);
  view_.prefetch_filters(store_, key, hash_, selection.window);
  selection_ = selection;
  round_size_ = 0;
  done_through_.reset();
  exhausted_ = false;
  candidates_.clear();
  emitted_ = 0;
}

KeyScan::Place KeyScan::place_of(Stamp stamp) const {
  const int64_t flip = selection_.backward ? -1 : 0;
  return selection_.by_version ? Place{stamp.version ^ flip, stamp.checkpoint ^ flip}
                               : Place{stamp.checkpoint ^ flip, stamp.version ^ flip};
}

bool KeyScan::may_hold_wanted(const Window& bounds) const {
  const Window box = bounds.intersection(window_);
  if (box.empty()) {
    return false;
  }
  const Place first = place_of(selection_.backward ? box.last() : box.first());
  const Place last = place_of(selection_.backward ? box.first() : box.last());
  return (!cutoff_ || first <= *cutoff_) && (!done_through_ || last > *done_through_);
}

void KeyScan::visit(size_t rank, IndexNode& node) {
  Segment& segment = *view_[rank].segment;
  node.prefetch();
  const std::shared_ptr<IndexNode> kept = node.shared_from_this();
  NodeCache::instance().trim();

  const Interval checkpoints = window_.checkpoints;
  const uint32_t last = node.slot_for(key_, {checkpoints.max, kHighest});
  node.prefetch_child(last);
  const bool spans_children =
      node.child(last).fence_stamp != kFirstStamp && node.fence_key(last) == key_;
  const uint32_t first = spans_children ? node.slot_for(key_, {checkpoints.min, kLowest}) : last;
  for (uint32_t i = 0; first + i <= last; ++i) {
    const uint32_t slot = selection_.backward ? last - i : first + i;
    if (node.level() == 0 && i == 0) {
      const Extent& extent = node.child(slot).extent;
      store_.prefetch(extent.hint, extent.size + kChecksumSize);
    }
    if (!may_hold_wanted(node.child(slot).window)) {
      continue;
    }
    if (node.level() == 0) {
      visit_block(rank, {&node, slot});
    } else {
      visit(rank, segment.child(store_, node, slot));
    }
  }
}

void KeyScan::visit_block(size_t rank, BlockRef place) {
  const View::Member& member = view_[rank];
  member.segment->hold(store_, place, block_);
  const Block& block = *block_;
  const uint32_t key = block.find_key(key_, hash_);
  if (key == block.keys()) {
    return;
  }
  const Window& window = window_;
  RowSpan rows = block.rows_of(key);
  block.prefetch_row(rows.end - 1);
  if (window.checkpoints.max < place.zone->child(place.slot).window.checkpoints.max) {
    rows.end = block.first_above(rows, {window.checkpoints.max, kHighest});
  }
  rows.begin = block.first_from(rows, {window.checkpoints.min, kLowest});

  for (uint32_t i = 0; rows.begin + i < rows.end; ++i) {
    const uint32_t row = selection_.backward ? rows.end - 1 - i : rows.begin + i;
    const Stamp stamp = block.stamp(row);
    const Place at = place_of(stamp);
    if (cutoff_ && at > *cutoff_) {
      if (selection_.by_version) {
        continue;
      }
      return;
    }
    if (window.contains(stamp) && (!done_through_ || at > *done_through_) &&
        !(member.overlays && member.overlays->is_deleted(store_, block_.first_row() + row))) {
      candidates_.push_back({at, precedence_of(rank, member.flags(store_, block_, row)), rank,
                             block_.first_row() + row});
      if (candidates_.size() >= (cutoff_ ? 2 : 1) * round_size_) {
        keep_best();
      }
    }
  }
}

// Keeps every copy of the last row that it keeps, since which of them counts is not yet known.
void KeyScan::keep_best() {
  const auto last = candidates_.begin() + static_cast<ptrdiff_t>(round_size_) - 1;
  if (!std::ranges::is_sorted(candidates_, {}, &Candidate::place)) {
    std::ranges::nth_element(candidates_, last, {}, &Candidate::place);
  }
  const Place cutoff = last->place;
  std::erase_if(candidates_, [&](const Candidate& found) { return found.place > cutoff; });
  cutoff_ = cutoff;
}

void KeyScan::select(size_t wanted) {
  const size_t largest = selection_.by_version ? kMaxVersionRound : kMaxStoredRound;
  round_size_ = std::min(std::max(wanted, 4 * round_size_), largest);
  candidates_.clear();
  candidates_.reserve(round_size_);
  emitted_ = 0;
  cutoff_.reset();
  for (size_t i = 0; i < view_.size(); ++i) {
    const size_t rank = selection_.backward ? view_.size() - 1 - i : i;
    window_ = selection_.window.intersection({{kLowest, view_[rank].last_checkpoint()}, {}});
    if (may_hold_wanted(view_[rank].window) && view_.may_contain(store_, rank, key_, hash_, true)) {
      visit(rank, view_[rank].segment->root(store_));
    }
  }
  exhausted_ = !cutoff_;
  done_through_ = cutoff_;
  const auto is_not_before = [](const Candidate& a, const Candidate& b) {
    return a.place >= b.place;
  };
  if (std::ranges::adjacent_find(candidates_, is_not_before) != candidates_.end()) {
    std::ranges::sort(candidates_, [](const Candidate& a, const Candidate& b) {
      return a.place != b.place ? a.place < b.place : a.precedence > b.precedence;
    });
    const auto same_row = [](const Candidate& a, const Candidate& b) { return a.place == b.place; };
    candidates_.erase(std::unique(candidates_.begin(), candidates_.end(), same_row),
                      candidates_.end());
  }
}

void KeyScan::emit_from_one_block() {
  const Candidate& next = candidates_[emitted_];
  const View::Member& member = view_[next.rank];
  std::array<uint32_t, RowRun::kMaxRows> rows;
  rows[0] = member.segment->hold_row(store_, next.row, block_);
  const size_t most = std::min({rows.size(), output_.room(), candidates_.size() - emitted_});
  size_t count = 1;
  for (; count < most && !selection_.by_version; ++count) {
    const Candidate& later = candidates_[emitted_ + count];
    if (later.rank != next.rank || !block_.holds(*member.segment, later.row)) {
      break;
    }
    rows[count] = later.row - block_.first_row();
  }
  if (count == 1) {
    output_.emit(member, block_, rows[0], key_);
    ++emitted_;
  } else {
    emitted_ += output_.emit_run(member, block_, {rows.data(), count});
  }
}

bool KeyScan::emit_first() {
  select(1);
  const bool found = !candidates_.empty();
  if (found) {
    emit_from_one_block();
  }
  block_.release(store_);
  return found;
}

bool KeyScan::emit() {
  while (output_.room() > 0) {
    if (emitted_ < candidates_.size()) {
      emit_from_one_block();
    } else if (exhausted_) {
      break;
    } else {
      select(output_.room());
    }
  }
  block_.release(store_);
  return emitted_ < candidates_.size() || !exhausted_;
}

}  // namespace asof
