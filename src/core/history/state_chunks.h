// Finds every key's floor, its last row at or before a checkpoint, without merging the segments.
// It takes a few thousand keys at a time: each segment lists its own floors among them, a block at
// a time, and a hash table picks the latest for each key.
#pragma once

#include <deque>

#include "core/history/view.h"

namespace asof {

// It holds no page between calls.
class StateChunks {
 public:
  struct Floor {
    Bytes key;
    Stamp stamp;
    int64_t row;  // in its segment
    uint32_t rank;
    uint32_t hash;  // of the key, once it is needed
    uint8_t flags;
    bool is_hidden;  // by the key's floor in another segment
  };

  // The floors are those at `checkpoints.max`. Any before `checkpoints.min` may be left out.
  StateChunks(const View& view, PageStore& store, const KeyRange& range, Interval checkpoints);

  // The next keys' floors, segment by segment, with each segment's rows rising. They last until the
  // next call. Empty at the end.
  std::span<const Floor> next();

 private:
  struct Source {
    Source(const View::Member& member, PageStore& store, Interval checkpoints, uint32_t place)
        : cursor(member.cursor(store, {checkpoints, {}})),
          checkpoint(std::min(checkpoints.max, member.last_checkpoint())),
          rank(place) {}

    Cursor cursor;
    int64_t checkpoint;
    uint32_t rank;
    std::string reach;  // the last key that it would like the next chunk to have
  };

  static void pause(Source& source);
  bool gather(Source& source, Bytes last_key);
  void hide_older_floors();

  const View& view_;
  PageStore& store_;
  std::deque<Source> sources_;
  std::vector<Source*> unfinished_;
  std::vector<Floor> floors_;
  Arena keys_;
  std::vector<uint32_t> slots_;  // places in floors_, counting from 1
};

}  // namespace asof
