// What a transaction that wrote to history tables does as it ends: it has them merged.
#pragma once

#include "pg/storage/counter.h"

namespace asof::pg {

void watch_transactions();

// `before` is a recent state of the log without the write, or null if none was read.
void note_write(const Table& table, const LogState* before, const Descriptor& written,
                const DrawnSequence& drawn);
void note_change(Oid relid);
size_t records_in_transaction(Oid relid);

}  // namespace asof::pg
