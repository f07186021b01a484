#include "memory_store.h"

#include <gtest/gtest.h>

namespace asof::test {

MemoryStore::~MemoryStore() { EXPECT_EQ(pins(), 0U) << "pins were never released"; }

PageHint MemoryStore::write(int64_t segment, uint32_t page, Bytes bytes) {
  EXPECT_LE(bytes.size(), kPageCapacity + kChecksumSize);
  EXPECT_TRUE(pages.try_emplace({segment, page}, bytes).second) << "a page was written twice";
  return {.block = page, .slot = 1};
}

PageStore::Pinned MemoryStore::pin(int64_t segment, uint32_t page, PageHint& hint) {
  poll();
  const auto found = pages.find({segment, page});
  require_sound(found != pages.end(), "a page is missing");
  std::vector<char>& copy = pins_[++last_pin_];
  copy.assign(found->second.data(), found->second.data() + found->second.size());
  const bool seen_before = skip_checksums || hint.buffer != 0;
  hint.buffer = 1;
  return {{copy.data(), copy.size()}, last_pin_, seen_before};
}

void MemoryStore::unpin(int pin) {
  const auto found = pins_.find(pin);
  ASSERT_TRUE(found != pins_.end()) << "a pin was released twice";
  // Without ASan, a late read then gives wrong rows.
  std::memset(found->second.data(), 0xDD, found->second.size());
  pins_.erase(found);
}

void MemoryStore::poll() {
  if (--work_left < 0) {
    throw Cancelled();
  }
}

}  // namespace asof::test
