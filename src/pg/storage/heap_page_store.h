#pragma once

#include "core/segment/page_store.h"
#include "pg/storage/backing_heap.h"
#include "pg/storage/checked_pages.h"
#include "pg/storage/table.h"

namespace asof::pg {

uint64_t random_nonce();

// Pages as rows of a table's blocks heap. They are reached by TID and remembered buffer, and by the
// primary key when that fails. No visibility test is needed: a page never changes, and whoever sees
// its segment in the log has a snapshot that keeps it from vacuum. The owner calls close().
class HeapPageStore : public PageStore {
 public:
  HeapPageStore(const Table& table, LOCKMODE mode)
      : table_(table), blocks_(table.backing.blocks, mode), checked_(table.backing.blocks.heap) {}

  int64_t new_segment_id() override;
  uint64_t new_nonce() override { return random_nonce(); }
  PageHint write(int64_t segment, uint32_t page, Bytes bytes) override;
  Pinned pin(int64_t segment, uint32_t page, PageHint& hint) override;
  void unpin(int pin) override;
  void note_checked(const PageHint& hint, uint64_t nonce) override {
    checked_.note(hint, last_writer_ ^ nonce);
  }
  bool was_checked(const PageHint& hint, uint64_t nonce) const override {
    return last_was_in_place_ && strict_snapshot_ == nullptr &&
           checked_.has(hint, last_writer_ ^ nonce);
  }
  bool can_keep_pin() const override;
  const char* prefetch(const PageHint& hint, size_t size) const override;
  void poll() override { check_for_interrupts(); }

  // Ignores hints from now on, and finds only the pages that `snapshot` sees.
  void read_strictly(Snapshot snapshot) { strict_snapshot_ = snapshot; }
  // Deletes the pages that earlier commands wrote for a segment, and returns the bytes freed.
  int64_t remove(int64_t segment) { return segment == 0 ? 0 : blocks_.remove(segment); }
  // The same for those of `all` that are not among `kept`.
  int64_t remove_others(const Overlays& all, const Overlays& kept);
  // The last result of new_segment_id(), or 0.
  int64_t last_segment_id() const { return last_segment_id_; }

  // For going on after the core has thrown.
  void unpin_all();
  void close() { blocks_.close(); }

 private:
  std::optional<Pinned> pin_at(int64_t segment, uint32_t page, PageHint& hint);
  Buffer read_buffer(Relation heap, const PageHint& hint);
  PageHint look_up(int64_t segment, uint32_t page);

  const Table& table_;
  BackingHeap blocks_;
  CheckedPages checked_;
  // Of the page last pinned: who wrote it, and whether it was in the buffer expected.
  uint64_t last_writer_ = 0;
  bool last_was_in_place_ = false;
  Snapshot strict_snapshot_ = nullptr;
  BlockNumber known_blocks_ = 0;  // the heap cannot shrink while it is locked
  int64_t last_segment_id_ = 0;
  std::vector<Buffer> pins_;
};

}  // namespace asof::pg
