#pragma once

#include "pg/storage/heap_page_store.h"
#include "pg/storage/log_state.h"

namespace asof::pg {

// Throws RepeatedRow if another write has a row of `added`, which is already in the log. `before`
// is the log for LogPurpose::kUniqueness, read while `added` got its number. As for a unique index,
// a repeat in a write in flight waits for that write's fate.
void check_uniqueness(Table& table, HeapPageStore& store, const Descriptor& added,
                      std::shared_ptr<const LogState> before);

}  // namespace asof::pg
