#pragma once

#include "pg/storage/heap_page_store.h"

namespace asof::pg {

// Merges this transaction's newest small records, which no other process can see, if that is due.
// Call it before adding another. The store is open for writing.
void merge_own_records(Table& table, HeapPageStore& store);

}  // namespace asof::pg
