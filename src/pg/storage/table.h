#pragma once

#include <unordered_set>

#include "pg/schema/backing.h"
#include "pg/schema/definition.h"
#include "pg/storage/log_state.h"

namespace asof::pg {

// What a backend remembers of a history table until its definition changes.
struct Table {
  Oid relid = InvalidOid;
  Definition definition;
  Backing backing;
  bool backing_is_current = false;

  // The log as it was read last, whose segments the next reading reuses with all they have loaded.
  std::shared_ptr<const LogState> last_read;
  // Names the snapshot that `last_read` is the answer for; empty if there is none.
  std::string last_snapshot;
  // Whether the storage has not been invalidated since.
  bool last_read_is_current = false;
  // Where its counter was last found in shared memory.
  mutable size_t counter_slot = 0;
  // The nonces of segments that a merge failed to read, or whose overlays it failed to.
  std::unordered_set<uint64_t> unmergeable;
};

// Locks the table's storage against changes of shape until the transaction ends.
std::shared_ptr<Table> open_table(Relation relation);

// For work that nobody asked for. Null if the table is gone, or if its lock would mean waiting.
Relation try_open_for_upkeep(Oid relid);

// Null unless open_table() has been called since the table last changed.
const Table* remembered_table(Oid relid);

void watch_table_changes();

}  // namespace asof::pg
