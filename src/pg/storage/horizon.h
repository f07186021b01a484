#pragma once

#include "pg/storage/table.h"

namespace asof::pg {

// The error for a checkpoint below the horizon. The caller adds the hint.
SqlError below_horizon(const Table& table, int64_t horizon, int64_t checkpoint);

inline void require_readable_at(const Table& table, const LogState& log, int64_t checkpoint) {
  if (checkpoint < log.trimming.horizon) [[unlikely]] {
    throw below_horizon(table, log.trimming.horizon, checkpoint)
        .hint("Read as of the horizon or later. The view asof.tables shows it.");
  }
}

}  // namespace asof::pg
