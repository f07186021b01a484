#include "pg/storage/transaction.h"

#include <map>

#include "pg/storage/merger.h"
#include "pg/storage/pending_statement.h"
#include "pg/workers/requests.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// A commit should not wait for ever behind other writers' segments.
constexpr int kMaxMergesAtCommit = 8;

// Writers that do not read the log take turns to ask for a merge.
constexpr uint64_t kRecordsPerRequest = 8;

struct Written {
  size_t records = 0;
  bool merge_due = false;
  bool merging_behind = false;
};

std::map<Oid, Written> written_tables;
ExecutorStart_hook_type next_start_hook = nullptr;

void help_merging(Oid relid) {
  // The table may have been dropped, or its lock lost with a savepoint.
  Relation relation = try_open_for_upkeep(relid);
  if (relation == nullptr) {
    return;
  }
  call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
  const std::shared_ptr<Table> table = open_table(relation);
  HeapPageStore store(*table, RowExclusiveLock);
  Merger merger(*table, store);
  for (int merges = 0; merges < kMaxMergesAtCommit && merger.plan(false); ++merges) {
    merger.run();
  }
  store.close();
  call([&] {
    PopActiveSnapshot();
    relation_close(relation, NoLock);
  });
}

void on_transaction_event(XactEvent event, void* /*argument*/) {
  switch (event) {
    case XACT_EVENT_PRE_COMMIT:
      for (const auto& [relid, written] : written_tables) {
        if (written.merge_due && (!ensure_merge_worker() || written.merging_behind) &&
            !XactReadOnly) {
          help_merging(relid);
        }
      }
      return;
    case XACT_EVENT_COMMIT:
      for (const auto& [relid, written] : written_tables) {
        if (written.merge_due) {
          request_merge(relid);
        }
      }
      break;
    case XACT_EVENT_ABORT:
    case XACT_EVENT_PREPARE:
      break;
    default:
      return;
  }
  written_tables.clear();
  PendingStatement::end_transaction();
  if (IsolationIsSerializable()) {
    forget_cached_logs();
  }
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId /*ending*/,
                             SubTransactionId /*parent*/, void* /*argument*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB) {
    forget_cached_logs();
  }
  if (event == SUBXACT_EVENT_ABORT_SUB || event == SUBXACT_EVENT_COMMIT_SUB) {
    PendingStatement::end_subtransaction(event == SUBXACT_EVENT_COMMIT_SUB);
  }
}

// A parallel query's functions may read any table, when it is too late to write its pending rows.
void start_query(QueryDesc* query, int flags) {
  if (query->plannedstmt->parallelModeNeeded) {
    enter([] { PendingStatement::flush_all_tables(GetCurrentCommandId(false)); });
  }
  (next_start_hook != nullptr ? next_start_hook : standard_ExecutorStart)(query, flags);
}

}  // namespace

void watch_transactions() {
  next_start_hook = std::exchange(ExecutorStart_hook, start_query);
  RegisterXactCallback(Shim<on_transaction_event>::run, nullptr);
  RegisterSubXactCallback(Shim<on_subtransaction_event>::run, nullptr);
}

void note_write(const Table& table, const LogState* before, const Descriptor& written,
                const DrawnSequence& drawn) {
  Written& noted = written_tables[table.relid];
  ++noted.records;
  noted.merge_due |= table.definition.retain > 0;
  if (before == nullptr) {
    noted.merge_due |= written.pages > 0 || drawn.records % kRecordsPerRequest == 0;
    return;
  }
  noted.merging_behind = before->is_merging_behind();
  // Not left to the commit, which may be far off or never come.
  if (before->has_many_dead_rows()) {
    request_merge(table.relid);
  }
  noted.merge_due |= before->is_cluttered();
  if (!noted.merge_due) {
    // As it will be once the writes in flight have committed. Their sizes are a guess.
    std::vector<MergeCandidate> candidates;
    for (const LogState::Entry& entry : before->entries) {
      candidates.push_back(
          {weight_of(entry.segment ? entry.segment->descriptor() : written), true});
    }
    candidates.push_back({weight_of(written), true});
    noted.merge_due = plan_merge(candidates).has_value();
  }
}

void note_change(Oid relid) {
  Written& noted = written_tables[relid];
  ++noted.records;
  noted.merge_due = true;
}

size_t records_in_transaction(Oid relid) {
  const auto found = written_tables.find(relid);
  return found != written_tables.end() ? found->second.records : 0;
}

}  // namespace asof::pg
