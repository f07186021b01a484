// Changes to stored rows, on their way into overlays.
#pragma once

#include "core/history/pending_rows.h"

namespace asof {

// Collects changes in any order, in bounded memory, and writes an overlay for each segment.
class Changes {
 public:
  // The buffer is spilled when it holds more than `max_memory`.
  Changes(const Layout& layout, PageStore& scratch, size_t max_memory)
      : layout_(layout),
        max_memory_(max_memory),
        cells_(overlay_layout(), scratch, OnRepeat::kReplace, false) {}

  // Gives a row of the view the values and flags of `wanted`, where they differ. With `always`,
  // the row is covered even if none does.
  void update(const View& view, const Row& row, const Row& wanted, bool always = false);
  // Deletes one stored row of the view, which uncovers any other copy of it.
  void erase(const View& view, int64_t number) { add(view, number, kDeletionField, {}); }
  // Deletes every copy of a row, but for those in segments that `handled` has too.
  void erase_copies(const View& view, PageStore& store, Bytes key, Stamp stamp,
                    const View& handled = {});

  // The changes stay until they are taken from here.
  PendingRows& buffer() { return cells_; }
  std::vector<Descriptor> write(PageStore& store);

 private:
  void add(const View& view, int64_t number, const ColumnSpec& field, Cell value);

  const Layout& layout_;
  const size_t max_memory_;
  PendingRows cells_;
  std::string key_;
};

// The view with more overlays, newest last. Those on other segments are ignored.
View with_overlays(const View& view, const Overlays& added, const Layout& layout);

// Overlays name rows by their places in segments, so when a merge has replaced the segments, the
// changes must be made again.
struct Rebase {
  const View& before;   // the segments that the changes were made to
  const View& after;    // the same with the changes
  const View& present;  // in which they should show too
  // Called for a row that `present` does not have as `before` has it. Says whether to change it all
  // the same, if it exists.
  std::function<bool()> on_conflict;
};

// Adds to `changes` what `overlay`, one of those in `after`, means for the segments of `present`
// that `before` lacks.
void rebase(const Rebase& views, const std::shared_ptr<Segment>& overlay, const Layout& layout,
            PageStore& store, Changes& changes);

}  // namespace asof
