// The buffers in which any session last found pages sound. This spares a new connection, and one
// whose table is too large for its own cache, the buffer look-up and the checksum. Entries push
// each other out, and are only hints.
#pragma once

#include <atomic>
#include <span>

#include "core/segment/page_store.h"
#include "pg/boundary/boundary.h"

extern "C" {
#include "storage/buf.h"
}

namespace asof::pg {

class CheckedPages {
 public:
  explicit CheckedPages(Oid heap);

  void note(int64_t segment, uint32_t page, const PageHint& hint) const {
    entry(hint).store(mark_of(segment, page) | static_cast<uint32_t>(hint.buffer),
                      std::memory_order_relaxed);
  }
  // InvalidBuffer unless this page was noted at the hint's place.
  Buffer buffer_of(int64_t segment, uint32_t page, const PageHint& hint) const {
    const uint64_t found = entry(hint).load(std::memory_order_relaxed) ^ mark_of(segment, page);
    return found <= INT32_MAX ? static_cast<Buffer>(found) : InvalidBuffer;
  }
  // The same for whatever was last noted there.
  Buffer likely_buffer(const PageHint& hint) const {
    return static_cast<Buffer>(entry(hint).load(std::memory_order_relaxed));
  }

 private:
  static constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;

  // In an entry's upper half.
  static uint64_t mark_of(int64_t segment, uint32_t page) {
    return (static_cast<uint64_t>(segment) * kScatter + page) * kScatter >> 32 << 32;
  }
  // Neighbouring blocks of one heap never push each other out.
  std::atomic<uint64_t>& entry(const PageHint& hint) const {
    return entries_[(start_ + hint.block + (hint.slot * kScatter >> 32)) & (entries_.size() - 1)];
  }

  std::span<std::atomic<uint64_t>> entries_;
  uint64_t start_;
};

}  // namespace asof::pg
