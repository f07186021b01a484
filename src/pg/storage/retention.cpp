#include "pg/storage/retention.h"

#include "core/history/prune.h"
#include "pg/storage/change_record.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/pending_statement.h"

extern "C" {
#include "access/xact.h"
#include "storage/lmgr.h"
}

namespace asof::pg {
namespace {

// A prune reads every key, so a large table waits until a share of its rows has aged.
constexpr int64_t kRowsPrunedAtAnyTime = 100000;
constexpr double kShareWorthPruning = 1.0 / 16;
constexpr std::chrono::seconds kWorkersPatience{1};

// Under REPEATABLE READ the transaction goes on reading segments that merges have replaced.
void prune_own_snapshot(Table& table, HeapPageStore& store, const View& present, int64_t horizon,
                        std::vector<Descriptor>& overlays) {
  const std::shared_ptr<const LogState> log = read_own_snapshot(table);
  if (prunes_alike(log->view, present, horizon)) {
    return;
  }
  std::vector<Descriptor> written = write_prune(log->view, horizon, store);
  next_command();
  // Or it would lose a row in favour of a later one that it cannot see.
  for (const View::Member& member : log->view) {
    const uint64_t nonce = member.descriptor().nonce;
    if (present.find(nonce) != nullptr &&
        !delete_alike(written, overlays, nonce, table.definition.layout, store)) {
      throw SqlError(ERRCODE_T_R_SERIALIZATION_FAILURE,
                     "could not serialize access due to a concurrent write below the horizon")
          .hint("Retry the transaction.")
          .table(table.relid);
    }
  }
  for (Descriptor& overlay : written) {
    if (present.find(overlay.overlay.target) == nullptr) {
      overlays.push_back(std::move(overlay));
    } else {
      store.remove(overlay.id);
    }
  }
}

// Segments whose newest rows may have been removed, or are at infinity, do not count.
int64_t newest_certain_checkpoint(const View& view, Interval finite) {
  int64_t newest = finite.min;
  for (const View::Member& member : view) {
    if (!member.has_lost_rows() && finite.contains(member.last_checkpoint())) {
      newest = std::max(newest, member.last_checkpoint());
    }
  }
  return newest;
}

void wait_for_writers(const Table& table, HeapPageStore& store) {
  const VirtualTransactionId* writer = call([&] {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, table.relid);
    return GetLockConflicts(&tag, ShareLock, nullptr);
  });
  poll_until(store, kWorkersPatience, [&] {
    while (VirtualTransactionIdIsValid(*writer) &&
           call([&] { return VirtualXactLock(*writer, false); })) {
      ++writer;
    }
    return !VirtualTransactionIdIsValid(*writer);
  });
}

}  // namespace

void prune(Table& table, HeapPageStore& store, int64_t horizon) {
  // A statement of this transaction may be under way, with rows that must come before the prune.
  PendingStatement::flush_all(table.relid, InvalidCommandId);
  // The scan is long, and writers above the horizon do not spoil it, so it comes before the locks.
  const std::shared_ptr<const LogState> scanned = read_present(table);
  std::vector<Descriptor> overlays = write_prune(scanned->view, horizon, store);

  call([&] { LockRelationOid(table.relid, ShareRowExclusiveLock); });
  TableLock::acquire_for_changes(table.relid);
  const std::shared_ptr<const LogState> log = read_present(table);
  if (!prunes_alike(scanned->view, log->view, horizon)) {
    next_command();
    for (const Descriptor& overlay : overlays) {
      store.remove(overlay.id);
    }
    overlays = write_prune(log->view, horizon, store);
  }
  if (IsolationUsesXactSnapshot()) {
    prune_own_snapshot(table, store, log->view, horizon, overlays);
  }
  publish_change(table, store, log->view,
                 {{.horizon = horizon, .pruned_to = horizon}, kHighest, std::move(overlays)});
}

std::optional<int64_t> due_horizon(const Table& table, const LogState& log) {
  const Trimming& done = log.trimming;
  if (done.pruned_to < done.horizon) {
    return done.horizon;
  }
  const int64_t retain = table.definition.retain;
  const Interval finite = table.definition.checkpoint.finite();
  int64_t wanted = 0;
  if (retain == 0 ||
      __builtin_sub_overflow(newest_certain_checkpoint(log.view, finite), retain, &wanted) ||
      wanted <= std::max({done.horizon, finite.min, log.view.window().checkpoints.min})) {
    return std::nullopt;
  }
  const bool worth_it = log.view.stored_rows() <= kRowsPrunedAtAnyTime ||
                        log.view.estimate_rows({{done.horizon, wanted - 1}, {}}) >=
                            kShareWorthPruning * static_cast<double>(log.view.stored_rows());
  return worth_it ? std::optional(wanted) : std::nullopt;
}

void raise_horizon(Table& table, HeapPageStore& store) {
  // Against a rewind to below the new horizon.
  if (!call([&] { return ConditionalLockRelationOid(table.relid, RowExclusiveLock); })) {
    throw GiveWay();
  }
  const std::shared_ptr<const LogState> log = read_present(table);
  const int64_t horizon = due_horizon(table, *log).value_or(kLowest);
  if (horizon > log->trimming.horizon) {
    publish_change(table, store, log->view, {{.horizon = horizon}, kHighest, {}});
  }
}

void prune_to_horizon(Table& table, HeapPageStore& store) {
  const Trimming done = read_present(table)->trimming;
  if (done.pruned_to == done.horizon) {
    return;
  }
  wait_for_writers(table, store);
  const TableLock turnstile = TableLock::turnstile(table.relid);
  poll_until(store, kWorkersPatience, [&] {
    turnstile.try_acquire();
    return TableLock::changing(table.relid).try_acquire();
  });
  const std::shared_ptr<const LogState> log = read_present(table);
  if (log->trimming.pruned_to < done.horizon) {
    publish_change(
        table, store, log->view,
        {{.pruned_to = done.horizon}, kHighest, write_prune(log->view, done.horizon, store)});
  }
}

}  // namespace asof::pg
