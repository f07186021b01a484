// How the core reaches storage: numbered pages of numbered segments, written once.
#pragma once

#include <optional>
#include <unordered_set>

#include "core/base/bytes.h"

namespace asof {

// A page is this much of a segment at most, and then a checksum. It fills one heap page.
constexpr size_t kPageCapacity = 8080;
constexpr size_t kChecksumSize = sizeof(uint64_t);

// Where the store last saw a page. Only the store reads it, and it never trusts it.
struct PageHint {
  uint32_t block = 0;
  uint32_t slot = 0;
  int32_t buffer = 0;  // 0 until this process has checked the page
};

// What reading has cost, for EXPLAIN.
struct ReadTally {
  std::unordered_set<uint64_t> segments;
  uint64_t blocks = 0;
};

class PageStore {
 public:
  struct Pinned {
    Bytes page;
    int pin;
    bool seen_before;  // still where the hint had it, so its checksum has been verified
  };

  PageStore() = default;
  PageStore(const PageStore&) = delete;
  PageStore& operator=(const PageStore&) = delete;
  virtual ~PageStore() = default;

  virtual int64_t new_segment_id() = 0;
  virtual uint64_t new_nonce() = 0;
  virtual PageHint write(int64_t segment, uint32_t page, Bytes bytes) = 0;

  // The page stays in place until unpin(). A missing page is corruption.
  virtual Pinned pin(int64_t segment, uint32_t page, PageHint& hint) = 0;
  virtual void unpin(int pin) = 0;
  // For the page just pinned: that it has passed the checksum of the segment with this nonce, and
  // whether any process has noted so since it came to where it is.
  virtual void note_checked(const PageHint& /*hint*/, uint64_t /*nonce*/) {}
  virtual bool was_checked(const PageHint& /*hint*/, uint64_t /*nonce*/) const { return false; }
  // Whether the page just pinned may stay so while others are read. If not, it is copied.
  virtual bool can_keep_pin() const = 0;
  // Starts loading the first bytes of a page of `size` bytes into the CPU's cache. Returns where
  // the page may be, or null. That address is good for prefetching only.
  virtual const char* prefetch(const PageHint& /*hint*/, size_t /*size*/) const { return nullptr; }

  // Throws if the work has been cancelled. Long loops that touch no page call it.
  virtual void poll() {}

  std::optional<ReadTally> tally;
};

}  // namespace asof
