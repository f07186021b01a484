// Reads a range of keys by merging a cursor on each segment: every row, or each key's row as of a
// checkpoint. Where any order will do, it avoids the merging if it can.
#pragma once

#include <deque>
#include <functional>

#include "core/history/output.h"
#include "core/history/repeats.h"
#include "core/history/selection.h"
#include "core/history/state_scan.h"
#include "core/segment/cursor.h"

namespace asof {

class RangeScan {
 public:
  RangeScan(const View& view, PageStore& store, Output& output)
      : view_(view), store_(store), output_(output) {}

  // emit() must follow at once, since this leaves pages held.
  void start(const KeyRange& range, const Selection& selection);
  // Emits rows while the output has room. Returns false once there are no more.
  bool emit();

  // Whether the rows come in order, with none left out by the filter.
  bool merges() const { return !state_ && !one_by_one_; }

  // Does all that for every key, as one unbounded batch.
  void emit_all(const Window& window);

  // Hears of each row passed over for another copy, without its cells and before that copy goes
  // out, unless the scan is as of a checkpoint.
  std::function<void(const Row& row)> on_repeat;

 private:
  struct Source {
    Source(const View::Member& read, PageStore& store, const Window& window, bool backward,
           size_t place)
        : member(read),
          cursor(read.cursor(store, window, backward)),
          rank(place),
          last_checkpoint(read.last_checkpoint()) {}

    [[gnu::always_inline]] Cursor::Around seek_floor(int64_t checkpoint) {
      const Cursor::Around around = cursor.seek_floor(std::min(checkpoint, last_checkpoint));
      return around.next_checkpoint > last_checkpoint
                 ? Cursor::Around{around.has_floor, false, kHighest}
                 : around;
    }

    const View::Member& member;
    Cursor cursor;
    BlockColumns columns;
    size_t rank;
    int64_t last_checkpoint;
    bool ties_next = false;  // with the source that comes after it in the queue
  };

  struct Queued {
    uint64_t head;  // of the cursor's key, flipped in a backward scan
    Source* source;
  };

  Window window_to_read() const;
  bool can_read_one_by_one();
  std::strong_ordering compare_after_heads(const Source& a, const Source& b) const;
  void insert_among(size_t count, Source& source);
  static int64_t precedence(const Source& source) {
    return precedence_of(source.rank, source.cursor.flags());
  }
  std::span<Queued> leading_ties();
  template <class Advance>
  void advance_leading(size_t count, Advance advance);
  void emit_row();
  void emit_from_first_source();
  void emit_as_of(int64_t checkpoint);

  const View& view_;
  PageStore& store_;
  Output& output_;
  Selection selection_;

  RepeatBounds repeats_;
  bool one_by_one_ = false;           // no row depends on another, so the segments need no merging
  std::unique_ptr<StateScan> state_;  // takes over, if it serves
  std::deque<Source> sources_;
  // Sorted, with the next row's source last. Large segments stay near that end and tiny ones sink,
  // so inserting from there takes fewer comparisons than a heap would.
  std::vector<Queued> queue_;
};

}  // namespace asof
