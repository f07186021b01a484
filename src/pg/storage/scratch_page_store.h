#pragma once

#include "core/segment/page_store.h"
#include "pg/boundary/boundary.h"

extern "C" {
#include "storage/buffile.h"
#include "utils/resowner.h"
}

namespace asof::pg {

// Pages in a temporary file, one to a block. It is made on first use, under the memory context and
// resource owner of the constructor's caller. The owner calls close().
class ScratchPageStore final : public PageStore {
 public:
  int64_t new_segment_id() override { return 1; }  // hints never go stale here
  uint64_t new_nonce() override;
  PageHint write(int64_t segment, uint32_t page, Bytes bytes) override;
  Pinned pin(int64_t segment, uint32_t page, PageHint& hint) override;
  void unpin(int /*pin*/) override {}
  bool can_keep_pin() const override { return false; }
  void poll() override { check_for_interrupts(); }

  void close();

 private:
  void seek(uint32_t block);

  MemoryContext context_ = CurrentMemoryContext;
  ResourceOwner owner_ = CurrentResourceOwner;
  BufFile* file_ = nullptr;
  uint32_t blocks_ = 0;
  std::vector<char> block_;  // the page's size, then the page
};

}  // namespace asof::pg
