#include "core/history/range_scan.h"

namespace asof {

Window RangeScan::window_to_read() const {
  if (!selection_.as_of) {
    return selection_.window;
  }
  // Later rows matter as the end of `valid`, and as restored rows. Rows before the window do not:
  // they cannot hide a row in it, though they can hide a restored one.
  const bool later_rows_matter = output_.projection().validity || view_.has_restored();
  return {{view_.has_restored() ? kLowest : selection_.window.checkpoints.min,
           later_rows_matter ? kHighest : *selection_.as_of},
          {}};
}

void RangeScan::start(const KeyRange& range, const Selection& selection) {
  selection_ = selection;
  unbounded_ = selection.window == Window{};
  sources_.clear();
  cursors_.clear();
  const Window window = window_to_read();
  for (size_t rank = 0; rank < view_.size(); ++rank) {
    if (window.overlaps(view_[rank].window)) {
      Cursor& cursor =
          cursors_.emplace_back(*view_[rank].segment, store_, window, selection.backward);
      if (cursor.start(range)) {
        sources_.emplace_back();
        insert_among(sources_.size(), {&cursor, 0, static_cast<uint32_t>(rank), false});
      }
    }
  }
}

std::strong_ordering RangeScan::compare_after_heads(const Source& a, const Source& b) const {
  std::strong_ordering order = a.cursor->key() <=> b.cursor->key();
  if (std::is_eq(order) && !selection_.as_of) {
    order = a.cursor->stamp() <=> b.cursor->stamp();
  }
  return selection_.backward ? std::strong_ordering(0 <=> order) : order;  // NOLINT(*-nullptr)
}

// Among the first `count` places of `sources_`, the last of which is free.
inline void RangeScan::insert_among(size_t count, Source source) {
  source.head = selection_.backward ? ~source.cursor->head() : source.cursor->head();
  source.ties_next = false;
  Source* const first = sources_.data();
  Source* place = first + count - 1;
  for (; place > first && place[-1].head <= source.head; --place) {
    if (place[-1].head == source.head) {
      const std::strong_ordering order = compare_after_heads(place[-1], source);
      if (std::is_gteq(order)) {
        source.ties_next = std::is_eq(order);
        break;
      }
    }
    *place = place[-1];
  }
  *place = source;
}

size_t RangeScan::count_leading_ties() const {
  size_t count = 1;
  while (sources_[sources_.size() - count].ties_next) {
    ++count;
  }
  return count;
}

template <class Advance>
void RangeScan::advance_leading(size_t count, Advance advance) {
  const size_t end = sources_.size();
  size_t sorted = end - count;
  for (size_t i = sorted; i < end; ++i) {
    const Source source = sources_[i];
    if (advance(*source.cursor)) {
      insert_among(++sorted, source);
    }
  }
  sources_.resize(sorted);
}

void RangeScan::emit_row() {
  const size_t ties = count_leading_ties();
  const std::span<const Source> copies = std::span(sources_).last(ties);
  const Source* winner = copies.data();
  for (const Source& copy : copies.subspan(1)) {
    const Source* loser = &copy;
    if (precedence_of(copy.rank, copy.cursor->flags()) >
        precedence_of(winner->rank, winner->cursor->flags())) {
      std::swap(winner, loser);
    }
    if (on_repeat) {
      on_repeat(loser->cursor->key(), loser->cursor->stamp(), loser->cursor->flags());
    }
  }
  const Cursor& cursor = *winner->cursor;
  output_.emit(cursor.segment(), cursor.block(), cursor.row(), cursor.key());
  advance_leading(ties, [](Cursor& done) { return done.next_row(); });
}

void RangeScan::emit_as_of(int64_t checkpoint) {
  const size_t ties = count_leading_ties();
  const Source* best = nullptr;
  bool has_floor = false;
  std::optional<int64_t> next_checkpoint;
  // Without a floor, the best row is the first, in case it is restored.
  const auto beats_best = [&](const Source& source, bool is_floor) {
    if (best == nullptr || is_floor != has_floor) {
      return best == nullptr || is_floor;
    }
    const std::strong_ordering order = source.cursor->stamp() <=> best->cursor->stamp();
    return std::is_neq(order) ? std::is_gt(order) == is_floor
                              : precedence_of(source.rank, source.cursor->flags()) >
                                    precedence_of(best->rank, best->cursor->flags());
  };
  const std::span<Source> group = std::span(sources_).last(ties);
  // The newest segment usually decides, and the bounds of the others then rule them out.
  std::swap(group.front(), *std::ranges::max_element(group, {}, &Source::rank));
  for (const Source& source : group) {
    if (has_floor && view_[source.rank].window.checkpoints.max < best->cursor->stamp().checkpoint) {
      continue;
    }
    const Cursor::Around around = source.cursor->seek_floor(checkpoint);
    if (around.next_checkpoint && (!next_checkpoint || around.next_checkpoint < next_checkpoint)) {
      next_checkpoint = around.next_checkpoint;
    }
    if (beats_best(source, around.has_floor)) {
      best = &source;
      has_floor = around.has_floor;
    }
  }

  const Cursor& cursor = *best->cursor;
  const uint8_t flags = cursor.flags();
  if ((flags & kTombstone) == 0 && (has_floor || (flags & kRestored) != 0) &&
      (unbounded_ || selection_.window.contains(cursor.stamp()))) {
    output_.emit(cursor.segment(), cursor.block(), cursor.row(), cursor.key(),
                 has_floor ? Sequel::known(next_checkpoint) : Sequel::unknown(cursor.stamp()));
  }
  advance_leading(ties, [](Cursor& done) { return done.next_key(); });
}

bool RangeScan::emit() {
  for (const Source& source : sources_) {
    source.cursor->resume();
  }
  while (!sources_.empty() && output_.room() > 0) {
    if (selection_.as_of) {
      emit_as_of(*selection_.as_of);
    } else {
      emit_row();
    }
  }
  for (const Source& source : sources_) {
    source.cursor->park();
  }
  return !sources_.empty();
}

}  // namespace asof
