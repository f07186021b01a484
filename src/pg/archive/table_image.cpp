#include "pg/archive/table_image.h"

#include "core/history/log_record.h"
#include "core/segment/extent.h"
#include "pg/storage/added_column.h"
#include "pg/storage/heap_page_store.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/log_writer.h"

extern "C" {
#include "access/generic_xlog.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
}

namespace asof::pg {
namespace {

constexpr int64_t kFirstGeneration = 1;

archive::SegmentKey key_of(const Descriptor& segment) { return {segment.nonce, segment.pages}; }

void require_readable_storage(Relation relation, const Backing& backing) {
  for (const Oid heap : {backing.log.heap, backing.blocks.heap}) {
    if (call([&] { return pg_class_aclcheck(heap, GetUserId(), ACL_SELECT); }) != ACLCHECK_OK) {
      throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     "permission denied for the storage of history table " +
                         pg::quoted(RelationGetRelationName(relation)))
          .detail("An archive has the stored pages, with dropped columns and erased rows.")
          .hint("Archive it as its owner, or as a member of pg_read_all_data.");
    }
  }
}

std::vector<Descriptor> paged_segments(const LogState& log) {
  std::vector<Descriptor> segments = log.stored_segments();
  std::erase_if(segments, [](const Descriptor& segment) { return segment.pages == 0; });
  return segments;
}

// As if a merge had taken over every record that the snapshot sees, and there were no others.
std::string manifest_of(const LogState& log) {
  LoadedManifest manifest{kFirstGeneration, random_nonce(), {{log.next_sequence, kHighest}}, {},
                          log.overlays,     log.trimming};
  for (const LogState::Entry& entry : log.entries) {
    if (entry.segment && entry.status != LogState::Status::kInFlight) {
      manifest.segments.push_back({entry.segment, entry.cut});
    }
  }
  return encode_manifest(manifest);
}

// Points a restored segment's index at the places where its pages have landed. Otherwise each
// block's first reading would fetch a wrong page, and then search the primary key.
// It overwrites the nodes' pages, which no other transaction can see yet.
class Relinker final : private HeapPageStore {
 public:
  Relinker(const Table& table, const Descriptor& segment)
      : HeapPageStore(table, RowExclusiveLock),
        segment_(segment),
        blocks_(table.backing.blocks, RowExclusiveLock),
        scan_(blocks_, SnapshotSelf) {}

  void run() {
    relink(segment_.root, UINT32_MAX);
    scan_.end();
    blocks_.close();
    close();
  }

 private:
  ItemPointerData place_of(uint32_t page) {
    scan_.seek({segment_.id, segment_.id}, {page, page});
    const std::optional<BackingScan::Indexed> row =
        page < segment_.pages ? scan_.next_indexed(ForwardScanDirection) : std::nullopt;
    if (!row) {
      corrupt("an extent lies outside its segment");
    }
    return row->tid;
  }

  void find(Extent& extent) {
    if (extent.page != Extent::kInlined && extent.size > 0) {
      const ItemPointerData tid = place_of(extent.page);
      extent.hint = {ItemPointerGetBlockNumber(&tid), ItemPointerGetOffsetNumber(&tid), 0};
    }
  }

  void relink(Extent node, uint32_t parent_level) {
    if (node.page == Extent::kInlined) {
      return;
    }
    call([] { check_stack_depth(); });
    find(node);
    const std::vector<char> stored = read_extent(*this, segment_, node);
    ByteReader in({stored.data(), stored.size()});
    auto header = in.read<NodeHeader>();
    require_sound(header.level < parent_level && ++nodes_ <= segment_.pages,
                  "an index node does not match its parent");
    find(header.filter);
    std::string relinked(bytes_of(header));
    for (uint32_t slot = 0; slot < header.children; ++slot) {
      auto child = in.read<Child>();
      if (header.level > 0) {
        relink(child.extent, header.level);
      }
      find(child.extent);
      append(relinked, child);
    }
    Descriptor position;
    position.id = segment_.id;
    position.nonce = segment_.nonce;
    position.pages = node.page;
    write_extent(*this, position, relinked.append(in.rest()));
  }

  // In place of a page of the same size, which read_extent() has checked.
  PageHint write(int64_t /*segment*/, uint32_t number, Bytes bytes) override {
    const ItemPointerData tid = place_of(number);
    call([&, heap = blocks_.heap()] {
      const Buffer buffer = ReadBuffer(heap, ItemPointerGetBlockNumber(&tid));
      LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
      GenericXLogState* change = GenericXLogStart(heap);
      Page page = GenericXLogRegisterBuffer(change, buffer, 0);
      ItemId item = PageGetItemId(page, ItemPointerGetOffsetNumber(&tid));
      // A backing row ends in its data.
      bytes.copy(page + ItemIdGetOffset(item) + ItemIdGetLength(item) - bytes.size(), bytes.size());
      GenericXLogFinish(change);
      UnlockReleaseBuffer(buffer);
    });
    return {};
  }

  const Descriptor& segment_;
  BackingHeap blocks_;
  BackingScan scan_;
  uint32_t nodes_ = 0;
};

void import_segment(const Table& table, const Descriptor& segment, const PageDownload& download) {
  require_sound(segment.id > 0, "a segment has pages but no id");
  HeapPageStore store(table, RowExclusiveLock);
  Descriptor written;
  written.id = segment.id;
  written.nonce = segment.nonce;
  download(key_of(segment), [&](Bytes page) {
    require_sound(page.size() <= kPageCapacity, "a page is too large");
    write_extent(store, written, page);
  });
  store.close();
  require_sound(written.page_bytes == segment.page_bytes, "a segment does not match its pages");
  Relinker(table, segment).run();
}

}  // namespace

struct TableExport::Reader {
  explicit Reader(std::shared_ptr<Table> opened)
      : table(std::move(opened)), store(*table, AccessShareLock) {}

  // Without its checksum, which is verified here so that damage never reaches the archive.
  Bytes read(const Descriptor& segment, uint32_t number) {
    const TableContext context(table->relid);
    PageHint hint;
    const PageStore::Pinned pinned = store.pin(segment.id, number, hint);
    store.unpin(pinned.pin);
    require_sound(pinned.page.size() > kChecksumSize, "a page is cut short");
    hint.buffer = 0;
    page = read_extent(store, segment,
                       {number, static_cast<uint32_t>(pinned.page.size() - kChecksumSize), hint});
    return {page.data(), page.size()};
  }

  std::shared_ptr<Table> table;
  HeapPageStore store;
  std::vector<char> page;
};

TableExport::TableExport(Relation relation, Snapshot snapshot) {
  const TableContext context(RelationGetRelid(relation));
  reader_ = std::make_shared<Reader>(open_table(relation));
  require_readable_storage(relation, reader_->table->backing);
  const std::shared_ptr<const LogState> log =
      read_log(*reader_->table, snapshot, LogPurpose::kQuery);
  require_filled_columns(*reader_->table, snapshot, *log);
  manifest_ = manifest_of(*log);
  for (const Descriptor& segment : paged_segments(*log)) {
    const auto read_page = [reader = reader_, segment](uint32_t number) {
      return reader->read(segment, number);
    };
    segments_.push_back({key_of(segment), static_cast<uint64_t>(segment.page_bytes), read_page});
  }
}

void TableExport::close() { reader_->store.close(); }

void import_table(Relation relation, Bytes manifest, const PageDownload& download) {
  const std::shared_ptr<Table> table = open_table(relation);
  // ALTER allows more of a table whose log is empty.
  if (const Manifest listed = decode_manifest(manifest);
      listed.segments.empty() && listed.trimming == Trimming{}) {
    return;
  }
  LogWriter writer(*table);
  writer.add_manifest(kFirstGeneration, manifest);
  writer.close();
  next_command();
  const std::shared_ptr<const LogState> log = read_present(*table);
  int64_t last_number = log->next_sequence;
  for (const Descriptor& segment : paged_segments(*log)) {
    import_segment(*table, segment, download);
    last_number = std::max(last_number, segment.id);
  }
  call([&] {
    DirectFunctionCall2(setval_oid, ObjectIdGetDatum(table->backing.sequence),
                        Int64GetDatum(last_number));
  });
  next_command();
}

}  // namespace asof::pg
