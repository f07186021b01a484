// Finds the keys that may have a wanted row with one of some indexed values. They are candidates:
// the caller reads their rows as it would any key's, and tests the values again.
//
// One value's entries in a sidecar are in key order, so they are merged as they are needed. Those
// of a range of values are sorted first, in a scratch store if they are many.
#pragma once

#include "core/history/pending_rows.h"
#include "core/history/selection.h"
#include "core/index/sidecar.h"

namespace asof {

class IndexSearch {
 public:
  // Exact keys, in order. Unless the search is as of a checkpoint, each has the checkpoints to
  // read, and may come again with later ones.
  struct Candidates {
    std::span<const KeyRange> keys;
    std::span<const Interval> checkpoints;
  };

  // It holds about `memory` bytes at most, and no page between calls.
  IndexSearch(const View& view, const SecondaryIndex& index, PageStore& store, PageStore& scratch,
              size_t memory)
      : view_(view), index_(index), store_(store), scratch_(scratch), memory_limit_(memory) {}

  // Forgets all that is in the scratch store. Only a selection as of a checkpoint may go backward.
  // `keys` is not exact, and lasts as long as the search.
  void start(const Selection& selection, const KeyRange& keys);
  // Then come the values, in rising ranges that do not overlap, in one call or several.
  void add_values(std::span<const KeyRange> values);
  // Empty at the end. They last until the next call.
  Candidates next(size_t most);

 private:
  static constexpr size_t kNoStream = SIZE_MAX;

  struct Hit {
    uint64_t head;
    std::string key;
    Interval checkpoints;
    size_t stream;  // to read more of once this hit has gone out
  };

  // Rows [begin, end) of a sidecar, which have yet to be read.
  struct Stream {
    const View::Member* member;
    Segment* sidecar;
    int64_t begin;
    int64_t end;
    size_t round_size;
  };

  Interval wanted_checkpoints(const View::Member& member) const;
  bool is_wanted(const IndexEntry& entry, const View::Member& member, Interval wanted);
  void read_rows(const IndexedPart& part, std::span<const KeyRange> values);
  void search_value(Stream stream, Bytes value);
  void search_range(Stream stream, const KeyRange& values);
  int64_t first_row_from(Segment& sidecar, Bytes value);
  int64_t first_row_of_key(const Stream& stream, Bytes key);
  void read(Stream& stream, size_t most, size_t tag);

  void add_hit(Bytes key, Interval checkpoints, size_t stream);
  auto goes_later() const;
  void spill_hits();
  void finish_sorting();
  void offer(Bytes key, Interval checkpoints);

  const View& view_;
  const SecondaryIndex& index_;
  PageStore& store_;
  PageStore& scratch_;
  const size_t memory_limit_;

  Selection selection_;
  KeyRange bounds_;
  HeldBlock block_;
  Arena unpacked_;
  std::vector<Stream> streams_;

  bool collecting_ = false;
  std::vector<Hit> hits_;  // a heap
  size_t memory_ = 0;
  // These three take over if the hits do not fit.
  std::optional<PendingRows> spilled_;
  std::optional<Segment> sorted_;
  std::optional<Cursor> cursor_;

  std::string last_key_;
  std::optional<int64_t> offered_through_;  // a checkpoint of that key
  Arena key_bytes_;
  std::vector<KeyRange> keys_;
  std::vector<Interval> checkpoints_;
};

}  // namespace asof
