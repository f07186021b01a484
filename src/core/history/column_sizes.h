#pragma once

#include "core/history/view.h"

namespace asof {

struct ColumnSize {
  double values = 0;        // that are not NULL
  double value_bytes = 0;   // of those that are byte strings, uncompressed
  double stored_bytes = 0;  // what they all take in segments

  void add(const ColumnSize& other, double weight);
};

struct ColumnSizes {
  ColumnSize key;
  ColumnSize checkpoint;
  ColumnSize version;
  std::vector<ColumnSize> cells;  // for each column of the layout
};

// Scales up a sample of each large segment's blocks. Erased rows count, and overlays do not.
ColumnSizes measure_columns(const View& view, const Layout& layout, PageStore& store);

}  // namespace asof
