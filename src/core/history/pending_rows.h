#pragma once

#include "core/history/lookup.h"
#include "core/history/sort_buffer.h"

namespace asof {

// Single questions about the rows of a view.
bool contains(const View& view, PageStore& store, Bytes key, Stamp stamp);
Neighbours neighbours(const View& view, PageStore& store, Bytes key, Stamp stamp);

// A statement's rows on their way into one segment. What memory cannot hold is spilled as sorted
// runs, which are segments in a scratch store.
class PendingRows {
 public:
  using Runs = std::vector<std::shared_ptr<Segment>>;

  // Only `searchable` rows answer contains() and neighbours().
  PendingRows(const Layout& layout, PageStore& scratch, OnRepeat on_repeat, bool searchable)
      : layout_(layout), scratch_(scratch), on_repeat_(on_repeat), buffer_(layout, searchable) {}

  void add(const Row& row) { buffer_.add(row); }
  bool empty() const { return buffer_.empty() && runs_.empty(); }
  size_t memory() const { return buffer_.memory(); }
  void spill();

  bool contains(Bytes key, Stamp stamp) const;
  Neighbours neighbours(Bytes key, Stamp stamp) const;

  // In order. The rows stay until take().
  void emit(RowSink& sink);
  Descriptor write(PageStore& store);
  // Forgets the rows. Those that were spilled come back, for restore().
  Runs take();
  // Puts earlier rows back, ahead of the present ones.
  void restore(const Runs& earlier);

 private:
  void replace_runs(const Runs& runs);
  Runs runs() const;

  const Layout& layout_;
  PageStore& scratch_;
  const OnRepeat on_repeat_;
  SortBuffer buffer_;
  View runs_;
};

}  // namespace asof
