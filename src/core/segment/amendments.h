// What a reader that walks over a segment's rows must know of later changes to them.
#pragma once

#include "core/segment/segment.h"

namespace asof {

// Rows are named by their numbers in the segment. Any call may trim the NodeCache.
class Amendments {
 public:
  // The first row that is not deleted, from `row` towards `end` in either direction; or `end`.
  virtual int64_t first_kept(PageStore& store, int64_t row, int64_t end) = 0;
  // Gives `bits` one for each of `count` rows from `first`, set if it is deleted. If none is, it
  // returns false, and may leave them as they were.
  virtual bool mark_deleted(PageStore& store, int64_t first, uint32_t count,
                            std::vector<uint64_t>& bits) = 0;
  virtual uint8_t flags(PageStore& store, int64_t row, uint8_t stored) = 0;

 protected:
  ~Amendments() = default;
};

struct KeptRow {
  int64_t number;
  int64_t checkpoint;
};

// The first row of the block's `key` that is not deleted, going by `step` from the block's `row`.
// Both that row and the answer may lie outside the block.
std::optional<KeptRow> find_kept_row(Segment& segment, Amendments& amendments, PageStore& store,
                                     const HeldBlock& block, uint32_t key, int64_t row, int step);

}  // namespace asof
