#pragma once

#include "pg/storage/counter.h"
#include "pg/storage/heap_page_store.h"

namespace asof::pg {

// Tells that no record, committed or in flight, has some rows, where that needs no reading of the
// newest records. `recent` is for those rows, and `has_any` looks for them.
bool is_surely_new(Table& table, HeapPageStore& store, RecentRecords recent,
                   const std::function<bool(const View&)>& has_any);

// Throws RepeatedRow if a segment that has just been published repeats a row. As for a unique
// index, it first waits for a transaction that is writing or deleting that row.
void check_uniqueness(Table& table, HeapPageStore& store, const Descriptor& added,
                      RecentRecords earlier);

}  // namespace asof::pg
