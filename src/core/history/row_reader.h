#pragma once

#include "core/history/output.h"

namespace asof {

// Reads single rows of a view, with every column. A row lasts until the next call.
class RowReader final : RowSink {
 public:
  RowReader(const View& view, const Layout& layout, PageStore& store)
      : view_(view),
        layout_(layout),
        store_(store),
        output_(view, store, Projection::all_columns(layout), *this) {}

  const View& view() const { return view_; }

  // These are null if the table has no such row.
  const Row* read(int64_t number);
  const Row* find(Bytes key, Stamp stamp);

 private:
  void add(const Row& row) override;

  const View& view_;
  const Layout& layout_;
  PageStore& store_;
  Output output_;
  Row row_;
  std::vector<Cell> cells_;
  Arena bytes_;
};

}  // namespace asof
