#pragma once

#include "pg/storage/backing_heap.h"
#include "pg/storage/counter.h"

namespace asof::pg {

enum class LogPurpose {
  kPeek,        // what the snapshot sees
  kQuery,       // the same, and under SERIALIZABLE it counts as reading the whole table
  kUniqueness,  // also the segments and changes in flight
  kMerge,       // also the changes, and every other record in flight that may yet be visible
  kManifest,    // the manifest alone, as if there were no later record
};

std::shared_ptr<const LogState> read_log(Table& table, Snapshot snapshot, LogPurpose purpose);

// What has been committed by now, with this transaction's own records.
inline std::shared_ptr<const LogState> read_present(Table& table) {
  return read_log(table, present_snapshot(), LogPurpose::kPeek);
}

// read_log() for a query or its planning, which is free if the snapshot is like the last one.
std::shared_ptr<const LogState> read_log_cached(Table& table, Snapshot snapshot,
                                                LogPurpose purpose);

// Spares a writer reading the newest records, when the counter says that none of them concerns it.
// Gives a committed state with every record that does, or else null. That may be long out of date
// otherwise, and vacuum may have taken its pages.
std::shared_ptr<const LogState> read_settled_log(Table& table, RecentRecords recent);

// Call when this backend has changed what its own snapshots see of any log.
void forget_cached_logs();

bool has_aborted(TransactionId xid);

}  // namespace asof::pg
