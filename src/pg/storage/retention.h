// Pruning, when asked for and under the option `retain`.
#pragma once

#include "pg/storage/heap_page_store.h"

namespace asof::pg {

// Waits for writers, and keeps new ones out until the transaction ends. The store is open for
// writing.
void prune(Table& table, HeapPageStore& store, int64_t horizon);

// The horizon that `retain` calls for, if pruning to it is worth a scan and has not been done.
std::optional<int64_t> due_horizon(const Table& table, const LogState& log);

// A worker prunes in two transactions, and so keeps no writer waiting. Both may throw GiveWay.
void raise_horizon(Table& table, HeapPageStore& store);
// Deletes the rows, once the writers that may not know the horizon have ended.
void prune_to_horizon(Table& table, HeapPageStore& store);

}  // namespace asof::pg
