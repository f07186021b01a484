// What a transaction that wrote to history tables does as it ends: it has them merged.
#pragma once

#include "pg/storage/log_state.h"

namespace asof::pg {

void watch_transactions();

// `before` is a recent state of the log, without the write.
void note_write(Oid relid, const LogState& before, const Descriptor& written);
void note_rewind(Oid relid);
size_t writes_in_transaction(Oid relid);

}  // namespace asof::pg
