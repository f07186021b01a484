// A background worker that merges and prunes the tables of one database, and exits when it has been
// idle.
#include <chrono>
#include <filesystem>
#include <map>

#include "pg/schema/catalog.h"
#include "pg/storage/locks.h"
#include "pg/storage/merger.h"
#include "pg/storage/retention.h"
#include "pg/storage/subscription.h"
#include "pg/workers/attempt.h"
#include "pg/workers/database.h"
#include "pg/workers/requests.h"
#include "pg/workers/settings.h"
#include "pg/workers/vacuum.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

PGDLLEXPORT void asof_merge_worker_main(Datum ticket);
}

namespace asof::pg {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// Writes that arrive during a pause share one merge and one manifest.
constexpr milliseconds kPause{10};
constexpr milliseconds kIdleTimeout{1000};
constexpr milliseconds kWaiterCheckInterval{50};
constexpr int64_t kLongMergeBytes = int64_t{16} << 20;
constexpr int kMaxMergesPerRequest = 4;
// A vacuum reads the whole index, so it waits for a share of the table to be freed.
constexpr int64_t kMinVacuumBytes = int64_t{4} << 20;
constexpr int64_t kVacuumShare = 16;
constexpr int64_t kIdleVacuumShare = 256;
// After an error the table is left alone for a moment, and the segments and pruning for longer:
// work that keeps failing takes no more than a tenth of the time.
constexpr milliseconds kPauseAfterError{1000};
constexpr int kRestPerFailedWork = 10;
// What a merge leaves of a disk, for WAL and for the vacuum that clears up after it.
constexpr uintmax_t kMinDiskReserve = uintmax_t{4} << 20;
constexpr uintmax_t kMaxDiskReserve = uintmax_t{1} << 30;
constexpr uintmax_t kDiskReserveShare = 32;
constexpr size_t kPagesPerRoomCheck = 64;

bool is_relation_wanted(Oid relid) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
  return TableLock::is_contended(tag);
}

std::filesystem::space_info disk_of(Oid heap) {
  return std::filesystem::space(call([&] {
    const Oid tablespace = get_rel_tablespace(heap);
    return GetDatabasePath(MyDatabaseId,
                           OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace);
  }));
}

// Abandons the merge when someone waits to drop, truncate, alter or compact what it has locked, and
// before it fills the disk.
class YieldingStore final : public HeapPageStore {
 public:
  explicit YieldingStore(const Table& table)
      : HeapPageStore(table, RowExclusiveLock),
        locked_{table.relid, table.backing.log.heap, table.backing.blocks.heap} {}

  void poll() override {
    HeapPageStore::poll();
    if (Clock::now() < next_check_) {
      return;
    }
    next_check_ = Clock::now() + kWaiterCheckInterval;
    if (is_database_wanted() || std::ranges::any_of(locked_, is_relation_wanted) ||
        TableLock::merging(locked_.front()).is_wanted()) {
      throw GiveWay();
    }
  }

  PageHint write(int64_t segment, uint32_t page, Bytes bytes) override {
    if (++pages_written_ % kPagesPerRoomCheck == 0) {
      check_room();
    }
    return HeapPageStore::write(segment, page, bytes);
  }

 private:
  // Work that reuses the heap's free space may go on, since it may be what frees more.
  void check_room() {
    const std::filesystem::space_info disk = disk_of(locked_.back());
    if (disk.available < std::exchange(last_available_, disk.available) &&
        disk.available <
            std::clamp(disk.capacity / kDiskReserveShare, kMinDiskReserve, kMaxDiskReserve)) {
      throw SqlError(ERRCODE_DISK_FULL, "the disk is too full to merge or prune history table " +
                                            pg::quoted(relation_name(locked_.front())))
          .hint("Make room. No row is lost, but reads slow down until merging goes on.");
    }
  }

  size_t pages_written_ = 0;
  uintmax_t last_available_ = 0;
  std::array<Oid, 3> locked_;
  Clock::time_point next_check_ = Clock::now() + kWaiterCheckInterval;
};

class MergeWorker {
 public:
  explicit MergeWorker(WorkerSlot slot) : slot_(slot) {}

  void run() {
    for (Clock::time_point last_work = Clock::now();;) {
      if (const Oid relid = slot_.next_request(); OidIsValid(relid)) {
        serve(relid);
        last_work = Clock::now();
      } else if (Clock::now() - last_work > kIdleTimeout) {
        vacuum_when_idle();
        if (!is_needed_for_setbacks() && slot_.try_retire()) {
          return;
        }
      }
      pause();
    }
  }

 private:
  struct Garbage {
    Backing backing;
    int64_t since_vacuum = 0;
    int64_t since_truncation = 0;
    int64_t table_bytes = 0;
  };

  struct Setback {
    Clock::time_point table_rests_until;
    Clock::time_point segments_rest_until;
  };

  // Another worker would not know of them, and try again at once.
  bool is_needed_for_setbacks() const {
    const auto lasts = [](const auto& entry) {
      return Clock::now() < entry.second.segments_rest_until;
    };
    return std::ranges::any_of(setbacks_, lasts) && !is_database_wanted();
  }

  static void pause() {
    call([] {
      pgstat_report_activity(STATE_IDLE, nullptr);
      pgstat_report_stat(false);
      WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, kPause.count(),
                PG_WAIT_EXTENSION);
      ResetLatch(MyLatch);
      CHECK_FOR_INTERRUPTS();
    });
  }

  void serve(Oid relid) {
    const Clock::time_point start = Clock::now();
    if (const auto setback = setbacks_.find(relid);
        setback != setbacks_.end() && start < setback->second.table_rests_until) {
      request_merge(relid);
      return;
    }
    ErrorData* error = attempt([&] { work_on(relid); });
    if (error != nullptr) {
      FreeErrorData(error);
      const Clock::duration spent = Clock::now() - start;
      Setback& setback = setbacks_[relid];
      setback.table_rests_until = Clock::now() + kPauseAfterError;
      setback.segments_rest_until = std::max(
          setback.segments_rest_until, setback.table_rests_until + kRestPerFailedWork * spent);
    }
    const auto found = garbage_.find(relid);
    if (found == garbage_.end()) {
      return;
    }
    Garbage& garbage = found->second;
    if (error != nullptr ||
        garbage.since_vacuum >= std::max(kMinVacuumBytes, garbage.table_bytes / kVacuumShare)) {
      if (error != nullptr || garbage.since_vacuum >= kLongMergeBytes) {
        slot_.become_busy();
      }
      // Truncating waits for a pause in the queries, but after an error the disk may be full.
      vacuum_backing(garbage.backing, error != nullptr);
      garbage.since_vacuum = 0;
    }
  }

  void work_on(Oid relid) {
    int merges = 0;
    while (merges < kMaxMergesPerRequest && in_transaction(relid, &MergeWorker::merge)) {
      ++merges;
    }
    if (std::exchange(prune_is_due_, false) && !setbacks_.contains(relid) &&
        in_transaction(relid, &MergeWorker::begin_prune)) {
      in_transaction(relid, &MergeWorker::finish_prune);
    }
    if (merges == kMaxMergesPerRequest) {
      request_merge(relid);  // after the other tables
    }
  }

  void vacuum_when_idle() {
    for (const auto& [relid, garbage] : std::exchange(garbage_, {})) {
      if (garbage.since_truncation >=
          std::max(kMinVacuumBytes / 4, garbage.table_bytes / kIdleVacuumShare)) {
        slot_.become_busy();
        vacuum_backing(garbage.backing, true);
      }
    }
  }

  using Step = bool (MergeWorker::*)(Table&, HeapPageStore&);

  // Returns what the step does, or false if it could not be taken.
  bool in_transaction(Oid relid, Step step) {
    call([] {
      SetCurrentStatementStartTimestamp();
      StartTransactionCommand();
      PushActiveSnapshot(GetTransactionSnapshot());
    });
    Relation relation = is_database_wanted() ? nullptr : try_open_for_upkeep(relid);
    bool result = false;
    try {
      if (relation != nullptr && (remembered_table(relid) != nullptr || is_history_table(relid))) {
        const TableContext context(relid);
        const std::shared_ptr<Table> table = open_table(relation);
        YieldingStore store(*table);
        result = !is_subscribed(*table) && (this->*step)(*table, store);
        store.close();
      }
    } catch (const GiveWay&) {
      call([] { AbortCurrentTransaction(); });
      return false;
    }
    call([&] {
      if (relation != nullptr) {
        relation_close(relation, NoLock);
      }
      PopActiveSnapshot();
      CommitTransactionCommand();
    });
    return result;
  }

  static void report(const char* activity, const Table& table) {
    const std::string text = activity + relation_name(table.relid);
    call([&] { pgstat_report_activity(STATE_RUNNING, text.c_str()); });
  }

  bool begin_prune(Table& table, HeapPageStore& store) {
    report("pruning ", table);
    slot_.become_busy();
    raise_horizon(table, store);
    return true;
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a Step
  bool finish_prune(Table& table, HeapPageStore& store) {
    prune_to_horizon(table, store);
    return true;
  }

  // Returns whether more may be due.
  bool merge(Table& table, HeapPageStore& store) {
    if (const auto setback = setbacks_.find(table.relid);
        setback != setbacks_.end() && Clock::now() > setback->second.segments_rest_until) {
      table.unmergeable.clear();
      setbacks_.erase(setback);
    }
    Merger merger(table, store);
    const bool planned = merger.plan(true);
    prune_is_due_ = table.last_read && due_horizon(table, *table.last_read);
    if (!planned) {
      return false;
    }
    report("merging ", table);
    const View inputs = merger.inputs();
    if (inputs.bytes() >= kLongMergeBytes) {
      slot_.become_busy();
    }
    try {
      merger.run();
    } catch (const GiveWay&) {
      note_garbage(table, inputs.bytes());
      throw;
    } catch (...) {
      note_garbage(table, inputs.bytes());
      for (const View::Member& input : inputs) {
        table.unmergeable.insert(input.descriptor().nonce);
      }
      throw;
    }
    note_garbage(table, merger.freed_bytes());
    return merger.is_more_due();
  }

  void note_garbage(const Table& table, int64_t bytes) {
    Garbage& garbage = garbage_[table.relid];
    garbage.backing = table.backing;
    garbage.since_vacuum += bytes;
    garbage.since_truncation += bytes;
    garbage.table_bytes = table.last_read->view.bytes();
  }

  WorkerSlot slot_;
  bool prune_is_due_ = false;  // of the table being served
  std::map<Oid, Garbage> garbage_;
  std::map<Oid, Setback> setbacks_;
};

void run_worker(Datum ticket) {
  call([] {
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
  });
  const std::optional<WorkerSlot> slot = WorkerSlot::attach(ticket);
  if (!slot) {
    return;
  }
  const Oid database = slot->database();
  call([&] {
    BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
    override_session_defaults();
    override_setting("search_path", "");
    override_setting("synchronous_commit", "off");  // a merge that a crash undoes is done again
  });
  MergeWorker(*slot).run();
}

}  // namespace
}  // namespace asof::pg

void asof_merge_worker_main(Datum ticket) { asof::pg::Shim<asof::pg::run_worker>::run(ticket); }
