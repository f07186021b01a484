#pragma once

#include "pg/storage/row_batch.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace asof::pg {

// Tests a scan's filter on just the columns that it names, so that most rows are never built.
// The executor tests the others again.
class EarlyFilter final : public RunFilter {
 public:
  EarlyFilter(ForeignScanState* node, const Definition& definition,
              std::span<const AttrNumber> columns);

  std::span<const uint32_t> columns() const override { return tested_.projection().columns; }
  size_t select(const RowRun& run, std::span<uint32_t> passed) override;
  void note_removed(size_t rows) override;

 private:
  ForeignScanState* node_;
  ExprContext* context_;
  RowBatch tested_;
};

}  // namespace asof::pg
