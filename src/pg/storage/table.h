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
  // The nonces of segments that a merge failed to read.
  std::unordered_set<uint64_t> unmergeable;
};

// Locks the table's storage against changes of shape until the transaction ends.
std::shared_ptr<Table> open_table(Relation relation);

// Null unless open_table() has been called since the table last changed.
const Table* remembered_table(Oid relid);

void watch_table_changes();

}  // namespace asof::pg
