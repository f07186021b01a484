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

enum SidecarColumn : uint32_t { kTableKey, kSpan, kSuccessorRow, kSuccessorCheckpoint };

std::vector<ColumnSpec> sidecar_columns();

// Sorts in about `memory` bytes, and in `scratch` beyond that.
Sidecar write_sidecar(const IndexedPart& part, const SecondaryIndex& index, PageStore& store,
                      PageStore& scratch, size_t memory, const Progress& progress = nullptr);

// An entry in a block of a sidecar. Each field is read only if it is asked for.
class StoredEntry {
 public:
  StoredEntry(const Segment& sidecar, const Block& block, uint32_t row)
      : sidecar_(sidecar), block_(block), row_(row) {}

  // It borrows from the block or from `arena`.
  Bytes key(PageStore& store, Arena& arena) const {
    return sidecar_.unpack(store, cell(kTableKey), arena).bytes();
  }
  int64_t first_row() const { return block_.checkpoint(row_); }
  Interval checkpoints() const { return {first_checkpoint(), plus(first_checkpoint(), kSpan)}; }
  std::optional<IndexEntry::Successor> successor() const {
    if (cell(kSuccessorRow).cell.is_null()) {
      return std::nullopt;
    }
    return {{plus(first_row(), kSuccessorRow), plus(first_checkpoint(), kSuccessorCheckpoint)}};
  }

  void prefetch() const { prefetch_line(cell(kTableKey).cell.bytes().data()); }

 private:
  int64_t first_checkpoint() const { return block_.stamp(row_).version; }
  [[gnu::always_inline]] StoredCell cell(SidecarColumn column) const {
    require_sound(column < block_.columns(), "a sidecar lacks a column");
    return block_.cell(column, column == kTableKey ? ColumnKind::kBytes : ColumnKind::kInteger,
                       row_);
  }
  int64_t plus(int64_t base, SidecarColumn distance) const {
    return static_cast<int64_t>(static_cast<uint64_t>(base) + cell(distance).cell.integer());
  }

  const Segment& sidecar_;
  const Block& block_;
  uint32_t row_;
};

// Describes each thing that is wrong with the member's sidecars for the index.
std::vector<std::string> verify_sidecars(const View::Member& member, const SecondaryIndex& index,
                                         PageStore& store);

}  // namespace asof
