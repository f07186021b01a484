// Logical replication can copy a table's storage. The publisher then numbers every record and does
// all merging, so the subscriber must add nothing of its own.
#pragma once

#include "pg/storage/table.h"

namespace asof::pg {

bool is_subscribed(const Table& table);
void refuse_if_subscribed(const Table& table);

}  // namespace asof::pg
