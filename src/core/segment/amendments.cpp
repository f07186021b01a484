#include "core/segment/amendments.h"

namespace asof {

std::optional<KeptRow> find_kept_row(Segment& segment, Amendments& amendments, PageStore& store,
                                     const HeldBlock& block, uint32_t key, int64_t row, int step) {
  const int64_t first = block.first_row();
  const RowSpan rows = block->rows_of(key);
  const int64_t end = step > 0
                          ? (block->goes_on(key) ? segment.descriptor().rows : first + rows.end)
                          : (block->began_earlier(key) ? 0 : first + rows.begin) - 1;
  const int64_t kept = amendments.first_kept(store, first + row, end);
  if (kept == end) {
    return std::nullopt;
  }
  if (block.holds(segment, kept)) {
    return KeptRow{kept, block->checkpoint(kept - first)};
  }
  HeldBlock other;
  const uint32_t there = segment.hold_row(store, kept, other);
  const bool same_key = other->key(other->key_of_row(there)) == block->key(key);
  const KeptRow found{kept, other->checkpoint(there)};
  other.release(store);
  return same_key ? std::optional(found) : std::nullopt;
}

}  // namespace asof
