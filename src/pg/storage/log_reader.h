#pragma once

#include "pg/storage/backing_heap.h"
#include "pg/storage/table.h"

namespace asof::pg {

enum class LogPurpose {
  kPeek,        // what the snapshot sees
  kQuery,       // the same, and under SERIALIZABLE it counts as reading the whole table
  kUniqueness,  // also the segments in flight
  kMerge,       // also every write in flight that may yet be visible
};

std::shared_ptr<const LogState> read_log(Table& table, Snapshot snapshot, LogPurpose purpose);

// read_log() for a query or its planning, which is free if the snapshot is like the last one.
std::shared_ptr<const LogState> read_log_cached(Table& table, Snapshot snapshot,
                                                LogPurpose purpose);

// Call when this backend has changed what its own snapshots see of any log.
void forget_cached_logs();

bool has_aborted(TransactionId xid);

}  // namespace asof::pg
