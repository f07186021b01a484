#pragma once

#include <map>
#include <vector>

#include "core/segment/page_store.h"

namespace asof::test {

// Each pin is a copy of its own, freed by unpin(), so ASan sees any read outside a pinned page.
// The test fails if a pin outlives the store.
class MemoryStore final : public PageStore {
 public:
  struct Cancelled : std::exception {};

  ~MemoryStore() override;

  int64_t new_segment_id() override { return ++last_id_; }
  uint64_t new_nonce() override { return hash_bytes(bytes_of(++last_id_)); }
  PageHint write(int64_t segment, uint32_t page, Bytes bytes) override;
  Pinned pin(int64_t segment, uint32_t page, PageHint& hint) override;
  void unpin(int pin) override;
  bool can_keep_pin() const override { return pins_.size() <= max_kept_pins; }
  void poll() override;

  size_t pins() const { return pins_.size(); }
  // What a transaction's abort does after an error.
  void release_all() { pins_.clear(); }

  std::map<std::pair<int64_t, uint32_t>, std::string> pages;
  size_t max_kept_pins = SIZE_MAX;
  bool skip_checksums = false;
  int64_t work_left = INT64_MAX;  // pins and polls, until Cancelled is thrown

 private:
  std::map<int, std::vector<char>> pins_;
  int64_t last_id_ = 0;
  int last_pin_ = 0;
};

}  // namespace asof::test
