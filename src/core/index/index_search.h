// Finds the keys that may have a wanted row with one of some indexed values. They are candidates:
// the caller reads their rows as it would any key's, and tests the values again.
//
// One value's entries in a sidecar are in key order, so they are merged as they are needed. Those
// of a range of values are sorted first, in a scratch store if they are many.
#pragma once

#include "core/history/pending_rows.h"
#include "core/history/selection.h"
#include "core/index/hit_queue.h"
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
  // Then come the values, in one call or several. A call's ranges rise, do not overlap, and are all
  // exact or all not.
  void add_values(std::span<const KeyRange> values);
  // Empty at the end. They last until the next call.
  Candidates next(size_t most);

 private:
  // On a hit: the stream to read more of once it has gone out.
  using Tag = std::optional<size_t>;

  static constexpr size_t kGroupSize = 16;

  // Rows [begin, end) of a sidecar, which have yet to be read.
  struct Stream {
    const View::Member* member;
    Segment* sidecar;
    int64_t begin;
    int64_t end;
    size_t round_size;
    Interval wanted;  // checkpoints
  };

  // A value that is about to be looked for in a sidecar.
  struct Seek {
    Stream stream;
    Bytes value;
    KeyHash hash;
    BlockRef place;
    uint32_t number;  // of the value in its block
  };

  Interval wanted_checkpoints(const View::Member& member) const;
  bool has_ended(std::optional<IndexEntry::Successor> successor, const View::Member& member);
  void read_rows(const IndexedPart& part, std::span<const KeyRange> values);
  void search_values(const Stream& stream, std::span<const KeyRange> values);
  void finish_seeks();
  void open_stream(Seek& seek, HeldBlock& block);
  void search_range(Stream stream, const KeyRange& values);
  int64_t first_row_from(Segment& sidecar, Bytes value);
  int64_t first_row_of_key(const Stream& stream, Bytes key, HeldBlock& block);
  void read(Stream& stream, size_t most, Tag tag, HeldBlock& block);

  void add_hit(Bytes key, Interval checkpoints, Tag tag);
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
  std::vector<KeyHash> hashes_;  // of the values being added
  std::vector<Seek> seeks_;
  std::array<HeldBlock, kGroupSize> sought_;
  std::vector<Stream> streams_;

  bool collecting_ = false;
  HitQueue hits_;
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
