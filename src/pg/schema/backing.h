#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// A heap table (id bigint, page integer, data bytea), all NOT NULL and `data` stored PLAIN, with
// its primary key (id, page).
struct BackingTable {
  Oid heap = InvalidOid;
  Oid index = InvalidOid;
};

// Where a history table keeps its rows.
struct Backing {
  BackingTable log;     // manifests and writes
  BackingTable blocks;  // the pages of segments
  Oid sequence = InvalidOid;
};

// Finds the table's storage and checks its owner and shape. Missing storage is an error.
// The answer holds until a relcache invalidation of the table or of either heap.
Backing resolve_backing(Relation table);

// Whether anything was ever written and not truncated, by the latest snapshot. False if the storage
// is missing or another role's. The caller's lock on the table excludes writers.
bool has_stored_rows(Oid relid);

// The size of both heaps, with their indexes.
int64_t disk_bytes(const Backing& backing);

// Empties the storage, as TRUNCATE does. The sequence goes on.
void truncate_backing(const Backing& backing);
void truncate_heaps(const std::vector<Oid>& heaps);

}  // namespace asof::pg
