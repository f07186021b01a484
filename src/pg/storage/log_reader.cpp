#include "pg/storage/log_reader.h"

#include "pg/storage/added_column.h"
#include "pg/storage/merger.h"
#include "pg/workers/requests.h"

extern "C" {
#include "access/heapam.h"
#include "access/subtrans.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "storage/lock.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

uint64_t own_changes = 0;

// How a row of the log stands to a snapshot.
struct Standing {
  enum Kind { kCommitted, kOwn, kInFlight, kOwnFuture, kDeleted, kAborted };

  Kind kind;
  TransactionId writer;
  TransactionId deleter;  // invalid if there is none

  bool is_visible() const { return kind == kCommitted || kind == kOwn; }
};

// Calls PostgreSQL unguarded. The caller has the buffer locked.
Standing::Kind classify(HeapTuple tuple, Buffer buffer, Snapshot snapshot) {
  const bool visible = HeapTupleSatisfiesVisibility(tuple, snapshot, buffer);
  const TransactionId xmin = HeapTupleHeaderGetXmin(tuple->t_data);
  if (HeapTupleHeaderXminInvalid(tuple->t_data)) {
    return Standing::kAborted;
  }
  if (!HeapTupleHeaderXminCommitted(tuple->t_data) && TransactionIdIsCurrentTransactionId(xmin)) {
    if (visible) {
      return Standing::kOwn;
    }
    return HeapTupleHeaderGetCmin(tuple->t_data) >= snapshot->curcid ? Standing::kOwnFuture
                                                                     : Standing::kDeleted;
  }
  if (visible) {
    return Standing::kCommitted;
  }
  if (!XidInMVCCSnapshot(xmin, snapshot)) {
    return Standing::kDeleted;
  }
  return TransactionIdIsInProgress(xmin) || TransactionIdDidCommit(xmin) ? Standing::kInFlight
                                                                         : Standing::kAborted;
}

// Calls PostgreSQL unguarded. The level of its transaction that `xid` has been released into, or
// else itself: a subtransaction holds the lock on its id only while it is open.
TransactionId open_level_of(TransactionId xid) {
  for (;;) {
    const TransactionId parent = SubTransGetParent(xid);
    LOCKTAG tag;
    SET_LOCKTAG_TRANSACTION(tag, xid);
    if (!TransactionIdIsValid(parent) ||
        LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL) {
      return xid;
    }
    LockRelease(&tag, ShareLock, false);
    xid = parent;
  }
}

// For a write in flight: whether no rollback can undo its deletion and leave it.
bool is_deleted_for_good(const Standing& standing) {
  return standing.deleter == standing.writer ||
         (TransactionIdIsValid(standing.deleter) &&
          call([&] { return open_level_of(standing.deleter) == open_level_of(standing.writer); }) &&
          !has_aborted(standing.deleter));
}

// Runs `read`, and names the record with this id in any damage that it finds.
template <class Read>
auto reading_record(int64_t id, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::kCorrupt) {
      throw;
    }
    const std::string number = std::to_string(id);
    throw Error(error.kind(),
                error.what() +
                    (id < 0 ? " (manifest " + number.substr(1) : " (log record " + number) + ')');
  }
}

// Reads with SnapshotAny and tests visibility itself, to see writes in flight and to take predicate
// locks only for queries.
class LogReader {
 public:
  LogReader(Table& table, Snapshot snapshot, LogPurpose purpose)
      : table_(table),
        previous_(table.last_read),
        snapshot_(snapshot),
        purpose_(purpose),
        log_(table.backing.log, AccessShareLock),
        scan_(log_, SnapshotAny) {}

  std::shared_ptr<const LogState> read() {
    records_.reserve(kMaxMergeInputs);
    try {
      if (purpose_ == LogPurpose::kQuery) {
        call([heap = log_.heap(), this] { PredicateLockRelation(heap, snapshot_); });
      }
      read_manifest();
      if (purpose_ != LogPurpose::kManifest) {
        std::for_each(state_->manifest->open.rbegin(), state_->manifest->open.rend(),
                      [&](Interval open) { read_records(open); });
      }
      state_->assemble(std::move(records_), table_.definition.layout, previous_.get());
    } catch (const Error&) {
      close();  // asof.verify goes on after damage
      throw;
    }
    close();
    return state_;
  }

 private:
  void close() {
    scan_.end();
    log_.close();
  }

  Standing standing_of_row(const BackingScan& scan) {
    return call([&, heap = log_.heap()] {
      HeapTuple tuple = scan.tuple();
      LockBuffer(scan.buffer(), BUFFER_LOCK_SHARE);
      const Standing standing{classify(tuple, scan.buffer(), snapshot_),
                              HeapTupleHeaderGetXmin(tuple->t_data),
                              (tuple->t_data->t_infomask &
                               (HEAP_XMAX_INVALID | HEAP_XMAX_LOCK_ONLY | HEAP_XMAX_IS_MULTI)) == 0
                                  ? HeapTupleHeaderGetRawXmax(tuple->t_data)
                                  : InvalidTransactionId};
      if (purpose_ == LogPurpose::kQuery && standing.kind == Standing::kInFlight) {
        HeapCheckForSerializableConflictOut(false, heap, tuple, scan.buffer(), snapshot_);
      }
      LockBuffer(scan.buffer(), BUFFER_LOCK_UNLOCK);
      return standing;
    });
  }

  std::string whole_record(const BackingRow& first) {
    std::string record(first.data);
    const uint64_t size = RecordHeader::of(first.data).size;
    if (record.size() < size) {
      BackingScan rest(log_, SnapshotAny);
      rest.seek({first.id, first.id}, {1, INT32_MAX});
      int32_t expected = 1;
      while (const std::optional<BackingRow> row = rest.next()) {
        // A manifest may share its number with one that was rolled back.
        if (row->page == expected && (first.id > 0 || standing_of_row(rest).is_visible())) {
          record.append(row->data);
          ++expected;
        }
      }
      rest.end();
    }
    return record;
  }

  const LogState::Entry* known_entry(int64_t sequence) const {
    if (!previous_) {
      return nullptr;
    }
    const auto found =
        std::ranges::lower_bound(previous_->entries, sequence, {}, &LogState::Entry::sequence);
    return found != previous_->entries.end() && found->sequence == sequence ? &*found : nullptr;
  }

  std::shared_ptr<Segment> known_segment(int64_t sequence, uint64_t nonce) const {
    const LogState::Entry* known = known_entry(sequence);
    return known && known->segment && known->segment->descriptor().nonce == nonce ? known->segment
                                                                                  : nullptr;
  }

  // A committed write is deleted only along with a manifest that no longer has it open.
  const LogState::Entry* known_visible(BackingScan::Indexed row) const {
    const LogState::Entry* known = known_entry(row.id);
    const bool visible = known != nullptr && known->status == LogState::Status::kCommitted &&
                         std::memcmp(&known->tid, &row.tid, sizeof row.tid) == 0 &&
                         (TransactionIdPrecedes(known->writer, snapshot_->xmin) ||
                          !call([&] { return XidInMVCCSnapshot(known->writer, snapshot_); }));
    return visible ? known : nullptr;
  }

  std::shared_ptr<Segment> new_segment(Bytes descriptor) const {
    return std::make_shared<Segment>(Descriptor::decode(descriptor), table_.definition.layout);
  }

  Overlays load_overlays(const std::vector<Bytes>& descriptors) const {
    Overlays overlays;
    for (const Bytes descriptor : descriptors) {
      std::shared_ptr<Segment> known =
          previous_ ? find_overlay(previous_->overlays, Descriptor::summary_of(descriptor).nonce)
                    : nullptr;
      overlays.push_back(known && known->descriptor().is_encoded_in(descriptor)
                             ? std::move(known)
                             : open_overlay(Descriptor::decode(descriptor)));
    }
    return overlays;
  }

  std::shared_ptr<const LoadedManifest> load_manifest(const BackingRow& row) {
    const uint64_t nonce = RecordHeader::of(row.data).nonce;
    require_sound(row.id < 0 && row.id > kLowest + 1, "a manifest's number is out of range");
    if (previous_ && previous_->manifest->generation == -row.id &&
        previous_->manifest->nonce == nonce) {
      return previous_->manifest;
    }
    const std::string record = whole_record(row);
    const Manifest stored = decode_manifest(record);
    auto manifest = std::make_shared<LoadedManifest>(LoadedManifest{
        -row.id, nonce, stored.open, {}, load_overlays(stored.overlays), stored.trimming});
    for (const auto& [descriptor, cut] : stored.segments) {
      const SegmentSummary summary = Descriptor::summary_of(descriptor);
      const std::shared_ptr<Segment> known = known_segment(summary.last_write, summary.nonce);
      manifest->segments.push_back(
          {known && known->descriptor().is_encoded_in(descriptor) ? known : new_segment(descriptor),
           cut});
    }
    return manifest;
  }

  bool read_manifest_among(Interval ids) {
    scan_.seek(ids, {0, 0});
    while (const std::optional<BackingRow> row = scan_.next()) {
      const Standing standing = standing_of_row(scan_);
      if (standing.is_visible()) {
        state_->manifest = reading_record(row->id, [&] { return load_manifest(*row); });
        state_->has_own_records |= standing.kind == Standing::kOwn;
        return true;
      }
      state_->has_newer_manifest |= standing.kind == Standing::kInFlight;
    }
    return false;
  }

  void read_manifest() {
    // A B-tree reads all of a leaf's matches at once, and older manifests are seldom wanted.
    const int64_t known = previous_ ? std::max<int64_t>(previous_->manifest->generation, 1) : 1;
    if (!read_manifest_among({kLowest, -known}) &&
        (known == 1 || !read_manifest_among({1 - known, -1}))) {
      static const auto kNone = std::make_shared<const LoadedManifest>();
      state_->manifest = kNone;
    }
  }

  void load_record(const BackingRow& row, LogState::Entry& entry) {
    const RecordHeader header = RecordHeader::of(row.data);
    if (header.kind == RecordKind::kChange) {
      const std::string record = whole_record(row);
      const Change change = decode_change(record);
      entry.change = std::make_shared<LoadedChange>(
          LoadedChange{change.trimming, change.cut, load_overlays(change.overlays)});
      return;
    }
    entry.segment = known_segment(row.id, header.nonce);
    // What is known may be from a later manifest, which has given it sidecars.
    if (!entry.segment || known_entry(row.id)->status == LogState::Status::kInManifest) {
      entry.segment = new_segment(decode_write(whole_record(row)));
      require_sound(entry.segment->descriptor().last_write == row.id && row.id < kHighest,
                    "a write is not under its number");
    }
  }

  // Returns whether the record is listed.
  bool add_in_flight(const BackingRow& row, const Standing& standing, bool adjoins_next) {
    // For uniqueness all count: a compaction may have moved its rows to an unseen manifest.
    if (purpose_ == LogPurpose::kMerge
            ? is_deleted_for_good(standing)
            : purpose_ != LogPurpose::kUniqueness && standing.deleter == standing.writer) {
      return false;
    }
    LogState::Entry entry{.sequence = row.id,
                          .status = LogState::Status::kInFlight,
                          .writer = standing.writer,
                          .adjoins_next = adjoins_next};
    try {
      if (purpose_ == LogPurpose::kUniqueness ||
          (purpose_ == LogPurpose::kMerge &&
           RecordHeader::of(row.data).kind == RecordKind::kChange)) {
        load_record(row, entry);
      }
    } catch (const Error&) {
      if (!has_aborted(standing.writer)) {
        throw;
      }
      return false;
    }
    records_.push_back(std::move(entry));
    return true;
  }

  struct Visited {
    bool listed_in_flight = false;
    int64_t replaces_from = 0;  // 0 if the write may not be relied on to replace any
  };

  Visited visit(BackingScan::Indexed indexed, bool adjoins_next) {
    if (const LogState::Entry* known = known_visible(indexed)) {
      records_.push_back(*known);
      records_.back().cut = kHighest;
      return {false, known->replaces_from};
    }
    const std::optional<BackingRow> row = scan_.fetch();
    if (!row) {
      return {};
    }
    const Standing standing = standing_of_row(scan_);
    if (standing.kind > Standing::kInFlight) {
      return {};
    }
    const int64_t replaces_from = RecordHeader::of(row->data).replaces_from;
    if (standing.kind == Standing::kInFlight) {
      return {add_in_flight(*row, standing, adjoins_next), replaces_from};
    }
    const bool own = standing.kind == Standing::kOwn;
    state_->has_own_records |= own;
    records_.push_back({.sequence = row->id,
                        .status = own ? LogState::Status::kOwn : LogState::Status::kCommitted,
                        .writer = standing.writer,
                        .tid = indexed.tid,
                        .is_one_row = row->data.size() == RecordHeader::of(row->data).size,
                        .replaces_from = replaces_from});
    load_record(*row, records_.back());
    return {false, replaces_from};
  }

  // Newest first, so that a write is met before those that it replaced.
  void read_records(Interval open) {
    scan_.seek(open, {0, 0});
    Visited last;
    while (const std::optional<BackingScan::Indexed> row =
               scan_.next_indexed(BackwardScanDirection)) {
      state_->next_sequence = std::max(state_->next_sequence, std::min(row->id, kHighest - 1) + 1);
      last = reading_record(row->id, [&] { return visit(*row, last.listed_in_flight); });
      state_->clutter += last.listed_in_flight ? 0 : 1;

      // A merge must not jump: if a savepoint takes this write back, those it replaced return.
      if (purpose_ != LogPurpose::kMerge && 0 < last.replaces_from &&
          last.replaces_from < row->id) {
        if (last.replaces_from <= open.min) {
          return;
        }
        scan_.seek({open.min, last.replaces_from - 1}, {0, 0});
      }
    }
  }

  const Table& table_;
  const std::shared_ptr<const LogState> previous_;
  Snapshot snapshot_;
  const LogPurpose purpose_;
  BackingHeap log_;
  BackingScan scan_;
  std::shared_ptr<LogState> state_ = std::make_shared<LogState>();
  std::vector<LogState::Entry> records_;  // newest first
};

// Equal for snapshots that see the same rows of a log.
void name_snapshot(Snapshot snapshot, LogPurpose purpose, std::string& name) {
  // A serializable query must itself have read the log, in this transaction.
  const bool needs_own_reading = purpose == LogPurpose::kQuery && IsolationIsSerializable();
  name.clear();
  append(name,
         std::array<uint64_t, 4>{
             own_changes, uint64_t{snapshot->xmin} << 32 | snapshot->xmax,
             uint64_t{GetTopTransactionIdIfAny()} << 32 | snapshot->curcid,
             snapshot->xcnt * 4 + (needs_own_reading ? 2 : 0) + (snapshot->suboverflowed ? 1 : 0)});
  name.append(reinterpret_cast<const char*>(snapshot->xip), snapshot->xcnt * sizeof(TransactionId));
  name.append(reinterpret_cast<const char*>(snapshot->subxip),
              snapshot->subxcnt * sizeof(TransactionId));
}

}  // namespace

std::shared_ptr<const LogState> read_log(Table& table, Snapshot snapshot, LogPurpose purpose) {
  table.last_snapshot.clear();
  table.last_read = LogReader(table, snapshot, purpose).read();
  table.last_read_is_current = true;
  return table.last_read;
}

std::shared_ptr<const LogState> read_settled_log(Table& table, RecentRecords recent) {
  const auto has_all_up_to = [&](int64_t sequence) {
    return table.last_read_is_current && !table.last_read->has_own_records &&
           sequence < table.last_read->manifest->open.front().min;
  };
  // Among small writes a newer manifest soon comes, and is much less to read than they are.
  if (has_all_up_to(recent.last_large) && !has_all_up_to(recent.last_alike)) {
    read_log(table, present_snapshot(), LogPurpose::kManifest);
  }
  return has_all_up_to(recent.last_alike) ? table.last_read : nullptr;
}

std::shared_ptr<const LogState> read_log_cached(Table& table, Snapshot snapshot,
                                                LogPurpose purpose) {
  static std::string name;
  name_snapshot(snapshot, purpose, name);
  if (name != table.last_snapshot) {
    const LogState& log = *read_log(table, snapshot, purpose);
    require_filled_columns(table, snapshot, log);
    // A writer's commit asks anyway. Each manifest before then shortens the jumps over its replaced
    // records, for its own snapshot too if that is older.
    if (log.has_own_records ? log.has_many_dead_rows() : is_upkeep_due(table, log)) {
      request_merge(table.relid);
    }
    table.last_snapshot = name;
  }
  return table.last_read;
}

void forget_cached_logs() { ++own_changes; }

bool has_aborted(TransactionId xid) {
  return call([&] { return !TransactionIdIsInProgress(xid) && !TransactionIdDidCommit(xid); });
}

}  // namespace asof::pg
