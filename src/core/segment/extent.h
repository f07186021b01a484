// Cuts byte strings into pages and puts them together again. Each page ends in an XXH3 checksum,
// seeded with the segment's nonce and the page's number so that no other page can pass for it.
#pragma once

#include "core/segment/descriptor.h"

namespace asof {

// Adds `bytes` to the segment being written.
Extent write_extent(PageStore& store, Descriptor& segment, Bytes bytes);
// The same, but inside the descriptor while the segment is tiny: one tuple then holds it all.
Extent write_small_extent(PageStore& store, Descriptor& segment, Bytes bytes);

// An extent's bytes: a pinned page where that is possible, and otherwise a copy.
// The owner calls release(), since a destructor may not; an abort releases what an error left.
class HeldExtent {
 public:
  // Lets go of what was held before. Updates the extent's hint.
  Bytes hold(PageStore& store, const Descriptor& segment, Extent& extent);
  void release(PageStore& store) {
    if (pinned_) {
      pinned_ = false;
      store.unpin(pin_);
    }
  }

 private:
  std::vector<char> copy_;
  int pin_ = 0;
  bool pinned_ = false;
};

// The part of an extent that is on its nth page.
Extent page_of(const Extent& extent, uint32_t n);

// A copy of an extent's bytes.
std::vector<char> read_extent(PageStore& store, const Descriptor& segment, Extent extent);

}  // namespace asof
