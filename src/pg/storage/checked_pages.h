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

  // `tuple` tells the page from any other that has been in its place.
  void note(const PageHint& hint, uint64_t tuple) const {
    entry(hint).store(entry_for(hint, tuple), std::memory_order_relaxed);
  }
  bool has(const PageHint& hint, uint64_t tuple) const {
    return entry(hint).load(std::memory_order_relaxed) == entry_for(hint, tuple);
  }
  // The hint's own buffer, or else the one last noted for its place.
  Buffer likely_buffer(const PageHint& hint) const {
    return hint.buffer != InvalidBuffer
               ? hint.buffer
               : static_cast<Buffer>(entry(hint).load(std::memory_order_relaxed));
  }

 private:
  static constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;

  static uint64_t entry_for(const PageHint& hint, uint64_t tuple) {
    return tuple * kScatter >> 32 << 32 | static_cast<uint32_t>(hint.buffer);
  }
  // Neighbouring blocks of one heap never push each other out.
  std::atomic<uint64_t>& entry(const PageHint& hint) const {
    return entries_[(start_ + hint.block + (hint.slot * kScatter >> 32)) & (entries_.size() - 1)];
  }

  std::span<std::atomic<uint64_t>> entries_;
  uint64_t start_;
};

}  // namespace asof::pg
