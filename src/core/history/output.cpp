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

size_t Output::end_batch(Adjacency adjacency) {
  const size_t rows = max_rows_ - room_;
  if (projection_.validity && rows > 0) {
    sink_.set_validities(validity_.resolve(adjacency));
  }
  return rows;
}

}  // namespace asof
