#include "core/history/range_scan.h"

#include "core/history/summary.h"

namespace asof {

Window RangeScan::window_to_read() const {
  if (!selection_.as_of) {
    return selection_.window;
  }
  // Later rows matter as the end of `valid`, and as restored rows. Rows before the window do not:
  // they cannot hide a row in it, though they can hide a restored one.
  const bool has_restored = last_restored(view_) > selection_.as_of;
  const bool later_rows_matter = output_.projection().validity || has_restored;
  return {{has_restored ? kLowest : selection_.window.checkpoints.min,
           later_rows_matter ? kHighest : *selection_.as_of},
          {}};
}

bool RangeScan::can_read_one_by_one() {
  if (selection_.backward || selection_.as_of || output_.wants_neighbours()) {
    return false;
  }
  return view_.size() == 1 ||
         (selection_.any_order && !repeats_.may_repeat(view_, selection_.window.checkpoints));
}

void RangeScan::start(const KeyRange& range, const Selection& selection) {
  selection_ = selection;
  state_.reset();
  if (StateScan::serves(view_, selection, output_)) {
    state_ = std::make_unique<StateScan>(view_, store_, output_, range, selection);
    return;
  }
  one_by_one_ = can_read_one_by_one();
  queue_.clear();
  sources_.clear();
  const Window window = window_to_read();
  for (size_t rank = 0; rank < view_.size(); ++rank) {
    if (window.overlaps(view_[rank].window)) {
      Source& source = sources_.emplace_back(view_[rank], store_, window, selection.backward, rank);
      if (source.cursor.start(range)) {
        queue_.emplace_back();
        insert_among(queue_.size(), source);
      }
    }
  }
}

std::strong_ordering RangeScan::compare_after_heads(const Source& a, const Source& b) const {
  const Cursor& first = selection_.backward ? b.cursor : a.cursor;
  const Cursor& second = selection_.backward ? a.cursor : b.cursor;
  const std::strong_ordering order = first.key() <=> second.key();
  return std::is_neq(order) || selection_.as_of ? order : first.stamp() <=> second.stamp();
}

// Among the first `count` places of the queue, the last of which is free.
inline void RangeScan::insert_among(size_t count, Source& source) {
  const uint64_t head = selection_.backward ? ~source.cursor.head() : source.cursor.head();
  source.ties_next = false;
  Queued* const first = queue_.data();
  Queued* place = first + count - 1;
  for (; place > first && place[-1].head <= head; --place) {
    if (place[-1].head == head) {
      const std::strong_ordering order = compare_after_heads(*place[-1].source, source);
      if (std::is_gteq(order)) {
        source.ties_next = std::is_eq(order);
        break;
      }
    }
    *place = place[-1];
  }
  place->head = head;
  place->source = &source;
}

inline std::span<RangeScan::Queued> RangeScan::leading_ties() {
  size_t count = 1;
  while (queue_[queue_.size() - count].source->ties_next) {
    ++count;
  }
  return std::span(queue_).last(count);
}

template <class Advance>
void RangeScan::advance_leading(size_t count, Advance advance) {
  const size_t end = queue_.size();
  size_t sorted = end - count;
  for (size_t i = sorted; i < end; ++i) {
    Source& source = *queue_[i].source;
    if (advance(source.cursor)) {
      insert_among(++sorted, source);
    }
  }
  queue_.erase(queue_.begin() + static_cast<ptrdiff_t>(sorted), queue_.end());
}

inline void RangeScan::emit_row() {
  const std::span<const Queued> copies = leading_ties();
  Source* winner = copies.front().source;
  for (const Queued& copy : copies.subspan(1)) {
    Source* loser = copy.source;
    if (precedence(*loser) > precedence(*winner)) {
      std::swap(winner, loser);
    }
    if (on_repeat) {
      const Cursor& passed = loser->cursor;
      on_repeat({passed.key(),
                 passed.stamp(),
                 passed.flags(),
                 {},
                 loser->member.first_number + passed.number()});
    }
  }
  const Cursor& cursor = winner->cursor;
  const Stamp stamp = cursor.stamp();
  output_.emit(
      winner->member, cursor.block(), cursor.row(), cursor.key(), stamp, cursor.flags(),
      [&] { return Sequel::unknown(stamp); }, &winner->columns);
  advance_leading(copies.size(), [](Cursor& done) { return done.next_row(); });
}

inline void RangeScan::emit_as_of(int64_t checkpoint) {
  const std::span<Queued> group = leading_ties();
  // The newest segment usually decides, and the bounds of the others then rule them out.
  Source* newest = group.front().source;
  for (const Queued& queued : group.subspan(1)) {
    newest = queued.source->rank > newest->rank ? queued.source : newest;
  }
  // Without a floor, the best row is the first, in case it is restored.
  Source* best = newest;
  Cursor::Around known = newest->seek_floor(checkpoint);
  Stamp stamp = newest->cursor.stamp();
  for (const Queued& queued : group) {
    Source& source = *queued.source;
    if (&source == newest || (known.has_floor && source.last_checkpoint < stamp.checkpoint)) {
      continue;
    }
    const Cursor::Around around = source.seek_floor(checkpoint);
    known.has_next |= around.has_next;
    known.next_checkpoint = std::min(known.next_checkpoint, around.next_checkpoint);
    const Stamp other = source.cursor.stamp();
    if (around.has_floor != known.has_floor ? around.has_floor
        : other != stamp                    ? (other > stamp) == around.has_floor
                                            : precedence(source) > precedence(*best)) {
      best = &source;
      stamp = other;
      known.has_floor = around.has_floor;
    }
  }

  const Cursor& cursor = best->cursor;
  const uint8_t flags = cursor.flags();
  if (((flags & kTombstone) == 0 || selection_.with_tombstones) &&
      (known.has_floor || (flags & kRestored) != 0) && selection_.window.contains(stamp)) {
    output_.emit(
        best->member, cursor.block(), cursor.row(), cursor.key(), stamp, flags,
        [&] {
          return !known.has_floor
                     ? Sequel::unknown(stamp)
                     : Sequel::known(known.has_next ? std::optional(known.next_checkpoint)
                                                    : std::nullopt);
        },
        &best->columns);
  }
  advance_leading(group.size(), [](Cursor& done) { return done.next_key(); });
}

void RangeScan::emit_from_first_source() {
  const View::Member& member = queue_.back().source->member;
  Cursor& cursor = queue_.back().source->cursor;
  cursor.resume();
  std::array<uint32_t, RowRun::kMaxRows> room;
  while (output_.room() > 0) {
    const std::span<const uint32_t> rows = cursor.rows_ahead(room, !output_.has_filter());
    if (!cursor.next_after(rows[output_.emit_run(member, cursor.block(), rows) - 1])) {
      queue_.pop_back();
      return;
    }
  }
}

bool RangeScan::emit() {
  if (state_) {
    return state_->emit();
  }
  for (size_t i = 0; i < queue_.size() && !one_by_one_; ++i) {
    queue_[i].source->cursor.resume();
  }
  while (!queue_.empty() && output_.room() > 0) {
    if (selection_.as_of) {
      emit_as_of(*selection_.as_of);
    } else if (one_by_one_) {
      emit_from_first_source();
    } else {
      emit_row();
    }
  }
  for (const Queued& queued : queue_) {
    queued.source->cursor.park();
  }
  return !queue_.empty();
}

void RangeScan::emit_all(const Window& window) {
  start({}, {.window = window, .as_of = std::nullopt});
  for (bool more = true; more;) {
    output_.begin_batch(SIZE_MAX);
    more = emit();
    output_.end_batch({});
  }
}

}  // namespace asof
