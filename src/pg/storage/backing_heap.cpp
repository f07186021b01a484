#include "pg/storage/backing_heap.h"

#include <array>

#include "core/segment/page_store.h"
#include "pg/types/datum.h"
#include "pg/versions/indexes.h"
#include "pg/workers/database.h"

extern "C" {
#include "access/heapam.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

constexpr int kScanKeys = 4;
constexpr size_t kDataOffset = sizeof(int64_t) + sizeof(int32_t);
constexpr size_t kHeaderSize = MAXALIGN(SizeofHeapTupleHeader);
constexpr size_t kMaxDataSize = kPageCapacity + kChecksumSize;
constexpr size_t kMaxTupleSize = kHeaderSize + kDataOffset + VARHDRSZ + kMaxDataSize;

static_assert(kMaxTupleSize <= MaxHeapTupleSize, "pages need a block size of 8 kB or more");

}  // namespace

std::optional<BackingRow> parse_backing_row(HeapTupleHeader tuple, size_t size) {
  if (size <= kHeaderSize + kDataOffset || tuple->t_hoff != kHeaderSize) {
    return std::nullopt;
  }
  const char* fields = reinterpret_cast<const char*>(tuple) + kHeaderSize;
  const char* data = fields + kDataOffset;
  const size_t room = size - kHeaderSize - kDataOffset;
  const bool is_plain =
      VARATT_IS_1B(data) ? !VARATT_IS_1B_E(data) : room >= VARHDRSZ && VARATT_IS_4B_U(data);
  if (!is_plain || VARSIZE_ANY(data) != room) {
    return std::nullopt;
  }
  return BackingRow{load<int64_t>(fields),
                    load<int32_t>(fields + sizeof(int64_t)),
                    {VARDATA_ANY(data), VARSIZE_ANY_EXHDR(data)}};
}

Snapshot present_snapshot() {
  static SnapshotData present;
  present = *call([] { return GetLatestSnapshot(); });
  present.curcid = InvalidCommandId;
  present.regd_count = 1;  // as PostgreSQL 18 asserts of any snapshot in use
  return &present;
}

Relation BackingHeap::heap() {
  if (heap_ == nullptr) {
    heap_ = call([&] { return table_open(table_.heap, mode_); });
  }
  return heap_;
}

Relation BackingHeap::index() {
  if (index_ == nullptr) {
    index_ = call([&] { return index_open(table_.index, mode_); });
  }
  return index_;
}

void BackingHeap::close() {
  call([&] {
    if (index_ != nullptr) {
      index_close(std::exchange(index_, nullptr), NoLock);
    }
    if (heap_ != nullptr) {
      table_close(std::exchange(heap_, nullptr), NoLock);
    }
  });
}

ItemPointerData BackingHeap::insert(const BackingRow& row, CommandId command) {
  leave_if_database_wanted();  // a follower may write one segment for hours
  // Built in place: heap_form_tuple() would copy the page once more, after zeroing it.
  alignas(MAXIMUM_ALIGNOF) std::array<char, kMaxTupleSize> bytes;
  std::memset(bytes.data(), 0, kHeaderSize);
  char* fields = bytes.data() + kHeaderSize;
  store(fields, row.id);
  store(fields + sizeof(int64_t), row.page);
  const size_t size = row.data.copy(fields + kDataOffset + VARHDRSZ, kMaxDataSize);
  SET_VARSIZE(fields + kDataOffset, VARHDRSZ + size);

  HeapTupleData tuple{};
  tuple.t_len = kHeaderSize + kDataOffset + VARHDRSZ + size;
  tuple.t_data = reinterpret_cast<HeapTupleHeader>(bytes.data());
  tuple.t_data->t_hoff = kHeaderSize;
  tuple.t_data->t_infomask = HEAP_HASVARWIDTH;
  HeapTupleHeaderSetNatts(tuple.t_data, 3);

  Relation table = heap();
  Relation key = index();
  call([&] {
    heap_insert(table, &tuple, command, 0, nullptr);
    Datum values[] = {Int64GetDatum(row.id), Int32GetDatum(row.page)};
    bool nulls[] = {false, false};
    // A B-tree reads nothing from its IndexInfo.
    index_insert(key, values, nulls, &tuple.t_self, table, UNIQUE_CHECK_YES, false, nullptr);
  });
  return tuple.t_self;
}

int64_t BackingHeap::remove(int64_t id) {
  int64_t bytes = 0;
  BackingScan scan(*this, SnapshotSelf);
  scan.seek({id, id});
  while (const std::optional<BackingRow> row = scan.next()) {
    bytes += std::ssize(row->data);
    call([&] { simple_heap_delete(heap_, &scan.tuple()->t_self); });
  }
  scan.end();
  return bytes;
}

void BackingHeap::remove(ItemPointerData tid) {
  call([&, table = heap()] { simple_heap_delete(table, &tid); });
}

BackingScan::BackingScan(BackingHeap& table, Snapshot snapshot) {
  Relation heap = table.heap();
  Relation index = table.index();
  call([&] {
    scan_ = begin_index_scan(heap, index, snapshot, kScanKeys);
    scan_->xs_want_itup = true;
    slot_ = table_slot_create(heap, nullptr);
  });
}

void BackingScan::seek(Interval ids, Interval pages) {
  call([&] {
    // Only with equality on the id does a B-tree descend to the page.
    const bool one_id = ids.min == ids.max;
    ScanKeyData keys[kScanKeys];
    ScanKeyInit(&keys[0], 1, one_id ? BTEqualStrategyNumber : BTGreaterEqualStrategyNumber,
                one_id ? F_INT8EQ : F_INT8GE, Int64GetDatum(ids.min));
    ScanKeyInit(&keys[1], 1, BTLessEqualStrategyNumber, F_INT8LE, Int64GetDatum(ids.max));
    ScanKeyInit(&keys[2], 2, BTGreaterEqualStrategyNumber, F_INT4GE, Int32GetDatum(pages.min));
    ScanKeyInit(&keys[3], 2, BTLessEqualStrategyNumber, F_INT4LE, Int32GetDatum(pages.max));
    index_rescan(scan_, keys, kScanKeys, nullptr, 0);
  });
}

std::optional<BackingRow> BackingScan::next(ScanDirection direction) {
  const bool found = call([&] {
    CHECK_FOR_INTERRUPTS();
    return index_getnext_slot(scan_, direction, slot_);
  });
  return found ? std::optional(current_row()) : std::nullopt;
}

std::optional<BackingScan::Indexed> BackingScan::next_indexed(ScanDirection direction) {
  check_for_interrupts();
  if (call([&] { return index_getnext_tid(scan_, direction); }) == nullptr) {
    return std::nullopt;
  }
  const char* key = reinterpret_cast<const char*>(scan_->xs_itup);
  return Indexed{load<int64_t>(key + IndexInfoFindDataOffset(scan_->xs_itup->t_info)),
                 scan_->xs_heaptid};
}

std::optional<BackingRow> BackingScan::fetch() {
  const bool found = call([&] { return index_fetch_heap(scan_, slot_); });
  scan_->xs_heap_continue = false;  // these rows are never updated
  return found ? std::optional(current_row()) : std::nullopt;
}

BackingRow BackingScan::current_row() const {
  const std::optional<BackingRow> row = parse_backing_row(tuple()->t_data, tuple()->t_len);
  // Without data rather than an error, so that callers can end the scan before they report it.
  return row.value_or(BackingRow{0, -1, {}});
}

void BackingScan::end() {
  call([&] {
    ExecDropSingleTupleTableSlot(slot_);
    index_endscan(scan_);
  });
}

}  // namespace asof::pg
