#include "core/history/output.h"

#include <numeric>

namespace asof {

Projection Projection::all_columns(const Layout& layout) {
  Projection all;
  all.columns.resize(layout.columns.size());
  std::iota(all.columns.begin(), all.columns.end(), 0);
  return all;
}

Output::Output(const View& view, PageStore& store, Projection projection, RowSink& sink)
    : store_(store),
      projection_(std::move(projection)),
      sink_(sink),
      validity_(view, store),
      cells_(projection_.columns.size()) {}

void Output::emit_row(const Segment& segment, const Block& block, uint32_t number, const Row& row,
                      const Sequel* sequel) {
  size_t bytes = row.key.size() + cells_.size() * sizeof(Cell);
  for (size_t i = 0; i < cells_.size(); ++i) {
    const uint32_t column = projection_.columns[i];
    cells_[i] = segment.cell(store_, block, column, number, unpacked_);
    bytes += segment.kind_of(column) == ColumnKind::kBytes ? cells_[i].bytes().size() : 0;
  }
  sink_.add(row);
  if (projection_.validity) {
    validity_.note(row.key, row.stamp, row.flags, sequel ? *sequel : Sequel::unknown(row.stamp));
  }
  if (unpacked_.used() > 0) {
    unpacked_.reset();
  }
  bytes_ += bytes;
  --room_;
}

size_t Output::end_batch(Adjacency adjacency) {
  const size_t rows = max_rows_ - room_;
  if (projection_.validity && rows > 0) {
    sink_.set_validities(validity_.resolve(adjacency));
  }
  return rows;
}

}  // namespace asof
