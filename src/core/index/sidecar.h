// A sidecar is stored as a segment with a row for each IndexEntry:
//
//   key          the indexed value
//   checkpoint   the number of the entry's first row, so a value's entries are in key order
//   version      the first checkpoint
//   columns      the table's key; the last checkpoint, less the first; the successor's number, less
//                the first row's, or NULL; and its checkpoint, less the first
#pragma once

#include "core/index/entries.h"

namespace asof {

std::vector<ColumnSpec> sidecar_columns();

// Sorts in about `memory` bytes, and in `scratch` beyond that.
Sidecar write_sidecar(const IndexedPart& part, const SecondaryIndex& index, PageStore& store,
                      PageStore& scratch, size_t memory, const Progress& progress = nullptr);

// The entries in one block of a sidecar.
class StoredEntries {
 public:
  StoredEntries(const Segment& sidecar, const Block& block);

  // Without its value and its key.
  IndexEntry entry(uint32_t row) const {
    const Stamp stamp = block_.stamp(row);
    const int64_t first = stamp.version;
    IndexEntry entry{{}, {}, stamp.checkpoint, {first, plus(first, span_.cell(row).cell)}, {}};
    if (const Cell rows = successor_row_.cell(row).cell; !rows.is_null()) {
      entry.successor = {plus(entry.first_row, rows),
                         plus(first, successor_checkpoint_.cell(row).cell)};
    }
    return entry;
  }
  // It borrows from the block or from `arena`.
  Bytes key(PageStore& store, uint32_t row, Arena& arena) const {
    return sidecar_.unpack(store, keys_.cell(row), arena).bytes();
  }

 private:
  static int64_t plus(int64_t base, Cell distance) {
    return static_cast<int64_t>(static_cast<uint64_t>(base) + distance.integer());
  }

  const Segment& sidecar_;
  const Block& block_;
  Block::Column keys_;
  Block::Column span_;
  Block::Column successor_row_;
  Block::Column successor_checkpoint_;
};

// Describes each thing that is wrong with the member's sidecars for the index.
std::vector<std::string> verify_sidecars(const View::Member& member, const SecondaryIndex& index,
                                         PageStore& store);

}  // namespace asof
