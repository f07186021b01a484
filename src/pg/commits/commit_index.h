#pragma once

#include "core/base/bytes.h"
#include "pg/rows/row_table.h"

namespace asof::pg {

namespace commits {

enum Column {
  kId,
  kParents,
  kCommittedAt,
  kCheckpoint,
  kLevel,
  kOperations,
  kRawBytes,
  kStoredBytes,
  kLabel,
  kActor,
  kColumnCount,  // and the first of a table's further columns
};

enum Index {
  kByTime = 1,  // (committed_at, checkpoint, id)
  kByLevel,     // level, and then the same
};

// The second heap holds a random stamp, which each removal replaces, so that a cached graph can
// tell under any snapshot whether commits have been forgotten.
constexpr size_t kStampHeap = 1;

}  // namespace commits

const TableKind& commit_index_kind();

// All NULL, but for the columns whose default is 0.
TableRow new_commit(RowTable& index);

// Records commits that are known to be new, more quickly than INSERT: a known id is a unique
// violation. Constraints and triggers on the foreign table are not applied.
void record_new_commits(RowTable& index, std::span<const TableRow> rows);

// These point into the datum, or into a detoasted copy in the current memory context.
Bytes id_in(Datum id);
void read_parents(Datum array, std::vector<Bytes>& parents);

Datum id_datum(Bytes id);
// As SQL shows it.
std::string id_text(Bytes id);

}  // namespace asof::pg
