#include "core/segment/stored_zone.h"

namespace asof {

StoredZone::StoredZone(Bytes stored) {
  constexpr size_t kPrefetchedKeyBytes = 8 * kCacheLine;
  ByteReader in(stored);
  header_ = in.read<NodeHeader>();
  require_sound(header_.level == 0 && header_.children > 0,
                "an index node does not match its parent");
  children_ = in.take(header_.children * sizeof(Child));
  fence_keys_ = in.rest();
  for (size_t at = 0; at < std::min(fence_keys_.size(), kPrefetchedKeyBytes); at += kCacheLine) {
    prefetch_line(fence_keys_.data() + at);
  }
  for (size_t part = 1; part < kParts; ++part) {
    const size_t slot = start_of(part);
    prefetch_line(child_at(slot) + offsetof(Child, fence_key_end));
    prefetch_line(child_at(slot > 0 ? slot - 1 : 0) + offsetof(Child, fence_key_end));
  }
}

// `slot` is not the first.
bool StoredZone::is_above(size_t slot, Bytes key, Stamp stamp) const {
  const auto begin = load<uint32_t>(child_at(slot - 1) + offsetof(Child, fence_key_end));
  const auto end = load<uint32_t>(child_at(slot) + offsetof(Child, fence_key_end));
  require_sound(begin <= end && end <= fence_keys_.size(), "an index node is out of order");
  const int order = fence_keys_.substr(begin, end - begin).compare(key);
  return order > 0 ||
         (order == 0 && load<Stamp>(child_at(slot) + offsetof(Child, fence_stamp)) > stamp);
}

StoredZone::Found StoredZone::find(Bytes key, Stamp stamp) const {
  const size_t part = first_where(
      1, kParts, [&](size_t i) { return start_of(i) > 0 && is_above(start_of(i), key, stamp); });
  for (size_t slot = start_of(part - 1); slot < start_of(part); ++slot) {
    prefetch_line(child_at(slot) + offsetof(Child, fence_key_end));
  }
  const size_t first = start_of(part - 1) + 1;
  const size_t slot = first_where(first, std::max(first, start_of(part)),
                                  [&](size_t i) { return is_above(i, key, stamp); }) -
                      1;
  Found found{load<Child>(child_at(slot)),
              slot == 0 ? header_.first_row : load<Child>(child_at(slot - 1)).end_row};
  found.block.extent.hint.buffer = 0;
  return found;
}

}  // namespace asof
