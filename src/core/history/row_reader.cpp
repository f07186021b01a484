#include "core/history/row_reader.h"

#include "core/history/sample.h"

namespace asof {

void RowReader::add(const Row& row) {
  bytes_.reset();
  cells_.assign(row.cells.begin(), row.cells.end());
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (layout_.columns[i].kind == ColumnKind::kBytes && !cells_[i].is_null()) {
      cells_[i] = Cell::of_bytes(bytes_.copy(cells_[i].bytes()));
    }
  }
  row_ = {bytes_.copy(row.key), row.stamp, row.flags, cells_, row.number};
}

const Row* RowReader::read(int64_t number) {
  output_.begin_batch(1);
  emit_stored_row(view_, store_, number, output_);
  return output_.end_batch({}) > 0 ? &row_ : nullptr;
}

const Row* RowReader::find(Bytes key, Stamp stamp) {
  Probe probe;
  probe.key = key;
  probe.bound = stamp;
  Lookup(view_, store_).find({&probe, 1}, Seek::kExact);
  output_.begin_batch(1);
  if (probe.member != nullptr) {
    output_.emit(*probe.member, probe.block(), probe.row, key);
  }
  probe.release(store_);
  return output_.end_batch({}) > 0 ? &row_ : nullptr;
}

}  // namespace asof
