#pragma once

#include "core/history/view.h"

namespace asof {

// Longer indexed values are cut to this size, which keeps their order.
constexpr size_t kMaxIndexedSize = 250;

// A secondary index, which gives each row an indexed value: bytes that sort as its columns do.
class SecondaryIndex {
 public:
  // `signature` changes whenever the values would. `columns` count in `table`.
  SecondaryIndex(uint64_t signature, const Layout& table, std::vector<uint32_t> columns);
  SecondaryIndex(const SecondaryIndex&) = delete;
  SecondaryIndex& operator=(const SecondaryIndex&) = delete;
  virtual ~SecondaryIndex() = default;

  // Appends the value of a row with these cells in columns(). Returns false if it has none.
  virtual bool append_value(Bytes key, std::span<const Cell> cells, std::string& value) const = 0;

  uint64_t signature() const { return sidecar_layout_.key_signature; }
  const Layout& sidecar_layout() const { return sidecar_layout_; }
  std::span<const uint32_t> columns() const { return columns_; }
  bool has_field(uint32_t id) const { return std::ranges::count(fields_, id) > 0; }
  // How many cells of those columns the overlay has.
  int64_t count_cells(const Descriptor& overlay) const {
    int64_t cells = 0;
    for (const OverlaidField& field : overlay.overlay.fields) {
      cells += has_field(field.column.id) ? field.rows : 0;
    }
    return cells;
  }

 private:
  Layout sidecar_layout_;
  std::vector<uint32_t> columns_;
  std::vector<uint32_t> fields_;  // their ids
};

// What may have a sidecar: a segment's rows as they were written, or those to which one of its
// overlays gives new values in the indexed columns.
struct IndexedPart {
  const View::Member& member;
  Segment& stored;  // the segment, or the overlay
  int64_t rows;     // in an overlay, a row counts once for each column

  bool is_overlay() const { return &stored != member.segment.get(); }
  const Sidecar* sidecar(const SecondaryIndex& index) const {
    return stored.descriptor().find_sidecar(index.signature());
  }
  // A few rows are read as quickly as their sidecar would be.
  bool lacks_sidecar(const SecondaryIndex& index) const {
    return rows > 8 && sidecar(index) == nullptr;
  }
};

// The segment, and then its overlays from the oldest on.
template <class Visit>
void for_each_part(const View::Member& member, const SecondaryIndex& index, Visit visit) {
  visit(IndexedPart{member, *member.segment, member.descriptor().rows});
  if (!member.overlays) {
    return;
  }
  for (const std::shared_ptr<Segment>& overlay : member.overlays->overlays()) {
    if (const int64_t rows = index.count_cells(overlay->descriptor()); rows > 0) {
      visit(IndexedPart{member, *overlay, rows});
    }
  }
}

// What an index comes to in a view.
struct IndexSummary {
  int64_t entries = 0;
  int64_t bytes = 0;
  int64_t sidecars = 0;
  int64_t unindexed_rows = 0;  // which every search reads
  int64_t pending_rows = 0;    // those of them that are due a sidecar
  double values = 0;           // distinct ones, roughly
};

IndexSummary summarize(const View& view, const SecondaryIndex& index);

}  // namespace asof
