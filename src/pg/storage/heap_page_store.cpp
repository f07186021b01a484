#include "pg/storage/heap_page_store.h"

#include "pg/storage/counter.h"
#include "pg/storage/log_reader.h"
#include "pg/versions/relations.h"

extern "C" {
#include "access/xact.h"
#include "common/pg_prng.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

constexpr size_t kMaxPins = 48;

PageHint hint_of(const ItemPointerData& tid) {
  return {ItemPointerGetBlockNumber(&tid), ItemPointerGetOffsetNumber(&tid), InvalidBuffer};
}

bool is_shared_buffer(Buffer buffer) { return buffer > 0 && buffer <= NBuffers; }

// Calls PostgreSQL unguarded. Sets `writer` to the transaction and the command that wrote the row.
std::optional<BackingRow> row_at(Buffer buffer, uint32_t slot, uint64_t& writer) {
  using ::Block;  // for BufferGetPage()
  std::optional<BackingRow> row;
  LockBuffer(buffer, BUFFER_LOCK_SHARE);
  Page page = BufferGetPage(buffer);
  if (slot <= PageGetMaxOffsetNumber(page)) {
    ItemId item = PageGetItemId(page, slot);
    if (ItemIdIsNormal(item) && ItemIdGetOffset(item) + ItemIdGetLength(item) <= BLCKSZ) {
      auto* tuple = reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item));
      row = parse_backing_row(tuple, ItemIdGetLength(item));
      writer = row ? uint64_t{HeapTupleHeaderGetRawCommandId(tuple)} << 32 |
                         HeapTupleHeaderGetRawXmin(tuple)
                   : 0;
    }
  }
  LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
  return row;
}

}  // namespace

uint64_t random_nonce() { return pg_prng_uint64(&pg_global_prng_state); }

int64_t HeapPageStore::new_segment_id() {
  last_segment_id_ = draw_segment_id(table_);
  return last_segment_id_;
}

PageHint HeapPageStore::write(int64_t segment, uint32_t page, Bytes bytes) {
  poll();
  return hint_of(blocks_.insert({segment, static_cast<int32_t>(page), bytes},
                                call([] { return GetCurrentCommandId(true); })));
}

// Calls PostgreSQL unguarded. InvalidBuffer if the heap has no such block.
Buffer HeapPageStore::read_buffer(Relation heap, const PageHint& hint) {
  const Buffer likely = checked_.likely_buffer(hint);
  last_was_in_place_ =
      is_shared_buffer(likely) && ReadRecentBuffer(file_of(heap), MAIN_FORKNUM, hint.block, likely);
  if (last_was_in_place_) {
    // ReadRecentBuffer() leaves the usage count alone, so the hottest pages would be evicted.
    if (BUF_STATE_GET_USAGECOUNT(pg_atomic_read_u32(&GetBufferDescriptor(likely - 1)->state)) < 2) {
      ReleaseBuffer(ReadBuffer(heap, hint.block));
    }
    return likely;
  }
  if (hint.block >= known_blocks_) {
    known_blocks_ = RelationGetNumberOfBlocks(heap);
  }
  return hint.block < known_blocks_ ? ReadBuffer(heap, hint.block) : InvalidBuffer;
}

std::optional<PageStore::Pinned> HeapPageStore::pin_at(int64_t segment, uint32_t page,
                                                       PageHint& hint) {
  if (hint.slot == InvalidOffsetNumber) {
    return std::nullopt;
  }
  Relation heap = blocks_.heap();
  Bytes data;
  const Buffer buffer = call([&] {
    const Buffer read = read_buffer(heap, hint);
    if (read == InvalidBuffer) {
      return read;
    }
    const std::optional<BackingRow> row = row_at(read, hint.slot, last_writer_);
    if (!row || row->id != segment || row->page != static_cast<int32_t>(page)) {
      ReleaseBuffer(read);
      return Buffer{InvalidBuffer};
    }
    data = row->data;
    return read;
  });
  if (buffer == InvalidBuffer) {
    return std::nullopt;
  }
  pins_.push_back(buffer);
  return Pinned{data, buffer, std::exchange(hint.buffer, buffer) == buffer && last_was_in_place_};
}

PageHint HeapPageStore::look_up(int64_t segment, uint32_t page) {
  BackingScan scan(blocks_, strict_snapshot_ != nullptr ? strict_snapshot_ : SnapshotAny);
  scan.seek({segment, segment}, {page, page});
  PageHint hint;
  while (hint.slot == InvalidOffsetNumber && scan.next()) {
    HeapTupleHeader tuple = scan.tuple()->t_data;
    if (HeapTupleHeaderXminCommitted(tuple) ||
        (!HeapTupleHeaderXminInvalid(tuple) && !has_aborted(HeapTupleHeaderGetRawXmin(tuple)))) {
      hint = hint_of(scan.tuple()->t_self);
    }
  }
  scan.end();
  return hint;
}

PageStore::Pinned HeapPageStore::pin(int64_t segment, uint32_t page, PageHint& hint) {
  poll();
  std::optional<Pinned> pinned;
  if (strict_snapshot_ == nullptr) {
    pinned = pin_at(segment, page, hint);
  }
  if (!pinned) {
    hint = look_up(segment, page);
    pinned = pin_at(segment, page, hint);
  }
  if (!pinned) {
    throw Error(Error::Kind::kCorrupt, "page " + std::to_string(page) + " of segment " +
                                           std::to_string(segment) + " is missing");
  }
  return *pinned;
}

int64_t HeapPageStore::remove_others(const Overlays& all, const Overlays& kept) {
  int64_t bytes = 0;
  for (const std::shared_ptr<Segment>& overlay : all) {
    bytes += find_overlay(kept, overlay->descriptor().nonce) ? 0 : remove(overlay->descriptor().id);
  }
  return bytes;
}

void HeapPageStore::unpin(int pin) {
  *std::ranges::find(pins_, pin) = pins_.back();
  pins_.pop_back();
  call([&] { ReleaseBuffer(pin); });
}

void HeapPageStore::unpin_all() {
  while (!pins_.empty()) {
    unpin(pins_.back());
  }
}

bool HeapPageStore::can_keep_pin() const {
  // No more than a backend's share of a small buffer pool.
  return pins_.size() <= kMaxPins && pins_.size() * MaxBackends <= static_cast<size_t>(NBuffers);
}

const char* HeapPageStore::prefetch(const PageHint& hint, size_t size) const {
  const Buffer buffer = checked_.likely_buffer(hint);
  if (!is_shared_buffer(buffer)) {
    return nullptr;
  }
  prefetch_line(GetBufferDescriptor(buffer - 1));
  const char* page = BufferBlocks + static_cast<size_t>(buffer - 1) * BLCKSZ;
  prefetch_line(page);
  // A page's first tuple ends where the page does. Its header and the block's come first.
  constexpr size_t kTupleOverhead = 48;
  constexpr size_t kHeaderLines = 5;
  if (hint.slot != FirstOffsetNumber || size + kTupleOverhead > BLCKSZ) {
    return nullptr;
  }
  const char* tuple = page + BLCKSZ - size - kTupleOverhead;
  for (size_t line = 0; line < kHeaderLines; ++line) {
    prefetch_line(tuple + line * kCacheLine);
  }
  return tuple;
}

}  // namespace asof::pg
