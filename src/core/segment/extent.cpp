#include "core/segment/extent.h"

#include <algorithm>
#include <array>

namespace asof {
namespace {

constexpr size_t kMaxInlinedSize = 2000;
constexpr uint32_t kMaxPagesWithInlining = 4;
constexpr size_t kMaxReservedSize = size_t{16} << 20;

uint64_t checksum_of(const Descriptor& segment, uint32_t page, Bytes payload) {
  return hash_bytes(payload) ^ hash_bytes(bytes_of(page), segment.nonce);
}

bool is_sound(PageStore& store, const Descriptor& segment, uint32_t page, size_t size,
              const PageStore::Pinned& pinned, const PageHint& hint) {
  if (pinned.page.size() != size + kChecksumSize) {
    return false;
  }
  if (pinned.seen_before || store.was_checked(hint, segment.nonce)) [[likely]] {
    return true;
  }
  if (load<uint64_t>(pinned.page.data() + size) !=
      checksum_of(segment, page, pinned.page.substr(0, size))) {
    return false;
  }
  store.note_checked(hint, segment.nonce);
  return true;
}

// The result's `page` is without the checksum.
PageStore::Pinned pin_page(PageStore& store, const Descriptor& segment, uint32_t page, size_t size,
                           PageHint& hint) {
  // The hint may lead to a page that was rolled back, whose id a restore has since brought.
  for (int attempt = 0; attempt < 2; ++attempt) {
    PageStore::Pinned pinned = store.pin(segment.id, page, hint);
    if (is_sound(store, segment, page, size, pinned, hint)) [[likely]] {
      pinned.page = pinned.page.substr(0, size);
      return pinned;
    }
    hint = {};
    store.unpin(pinned.pin);
  }
  throw Error(Error::Kind::kCorrupt, "page " + std::to_string(page) + " of segment " +
                                         std::to_string(segment.id) + " fails its checksum");
}

Bytes inlined_bytes(const Descriptor& segment, const Extent& extent) {
  ByteReader in(segment.inlined);
  in.take(extent.hint.block);
  return in.take(extent.size);
}

}  // namespace

Extent write_extent(PageStore& store, Descriptor& segment, Bytes bytes) {
  if (segment.id == 0) {
    segment.id = store.new_segment_id();
  }
  if (segment.pages + bytes.size() / kPageCapacity >= INT32_MAX) {
    throw Error(Error::Kind::kLimit, "a segment cannot have more than 2147483647 pages");
  }
  Extent extent{segment.pages, static_cast<uint32_t>(bytes.size()), {}};
  std::array<char, kPageCapacity + kChecksumSize> page;
  do {
    const size_t size = bytes.copy(page.data(), kPageCapacity);
    asof::store(page.data() + size, checksum_of(segment, segment.pages, {page.data(), size}));
    const PageHint hint =
        store.write(segment.id, segment.pages, {page.data(), size + kChecksumSize});
    if (segment.pages++ == extent.page) {
      extent.hint = hint;
    }
    segment.page_bytes += static_cast<int64_t>(size + kChecksumSize);
    bytes.remove_prefix(size);
  } while (!bytes.empty());
  return extent;
}

Extent write_small_extent(PageStore& store, Descriptor& segment, Bytes bytes) {
  if (segment.pages > kMaxPagesWithInlining ||
      segment.inlined.size() + bytes.size() > kMaxInlinedSize) {
    return write_extent(store, segment, bytes);
  }
  const auto offset = static_cast<uint32_t>(segment.inlined.size());
  segment.inlined.append(bytes);
  return {Extent::kInlined, static_cast<uint32_t>(bytes.size()), {.block = offset}};
}

Bytes HeldExtent::hold(PageStore& store, const Descriptor& segment, Extent& extent) {
  release(store);
  if (extent.page == Extent::kInlined) {
    return inlined_bytes(segment, extent);
  }
  if (extent.size > kPageCapacity) {
    copy_ = read_extent(store, segment, extent);
    return {copy_.data(), copy_.size()};
  }
  const PageStore::Pinned pinned = pin_page(store, segment, extent.page, extent.size, extent.hint);
  pin_ = pinned.pin;
  pinned_ = true;
  if (store.can_keep_pin()) [[likely]] {
    return pinned.page;
  }
  copy_.assign(pinned.page.begin(), pinned.page.end());
  release(store);
  return {copy_.data(), copy_.size()};
}

Extent page_of(const Extent& extent, uint32_t n) {
  if (extent.page == Extent::kInlined) {
    return extent;
  }
  // Stores put pages next to each other where they can.
  return {extent.page + n,
          static_cast<uint32_t>(std::min(kPageCapacity, extent.size - n * kPageCapacity)),
          {.block = extent.hint.block + n, .slot = n == 0 ? extent.hint.slot : 1}};
}

std::vector<char> read_extent(PageStore& store, const Descriptor& segment, Extent extent) {
  if (extent.page == Extent::kInlined) {
    const Bytes bytes = inlined_bytes(segment, extent);
    return {bytes.begin(), bytes.end()};
  }
  require_sound(extent.page + (extent.size + kPageCapacity - 1) / kPageCapacity <= segment.pages &&
                    extent.size <= segment.page_bytes,
                "an extent lies outside its segment");
  std::vector<char> bytes;
  // The size is not to be trusted until its pages have been found.
  bytes.reserve(std::min<size_t>(extent.size, kMaxReservedSize));
  for (uint32_t n = 0; bytes.size() < extent.size; ++n) {
    Extent part = page_of(extent, n);
    const PageStore::Pinned pinned = pin_page(store, segment, part.page, part.size, part.hint);
    bytes.insert(bytes.end(), pinned.page.begin(), pinned.page.end());
    store.unpin(pinned.pin);
    extent.hint.block = part.hint.block - n;  // the rest most likely follow this one
  }
  return bytes;
}

}  // namespace asof
