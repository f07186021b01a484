#pragma once

#include "core/history/scan.h"
#include "pg/fdw/change_target.h"
#include "pg/fdw/early_filter.h"
#include "pg/fdw/horizon_checks.h"
#include "pg/fdw/index_probe.h"
#include "pg/fdw/key_ranges.h"
#include "pg/fdw/scan_plan.h"
#include "pg/fdw/shared_slices.h"
#include "pg/storage/row_batch.h"
#include "pg/storage/table_reader.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace asof::pg {

// A running foreign scan. It reads rows in growing batches, so that LIMIT stops it early.
class HistoryScan {
 public:
  explicit HistoryScan(ForeignScanState* node);

  // Like C code, these two throw nothing and hold nothing that has a destructor.
  TupleTableSlot* next() {
    if (returned_ == batch_.size() && !enter([this] { return read_batch(); })) {
      return ExecClearTuple(slot_);
    }
    // Unless someone has cleared the last tuple or made a copy in the slot, it is simply
    // overwritten.
    if (TTS_EMPTY(slot_) || TTS_SHOULDFREE(slot_)) {
      ExecStoreVirtualTuple(ExecClearTuple(slot_));
    }
    if (plan_.is_change_target) {
      set_row_number(slot_->tts_tid, batch_.number(returned_));
    }
    batch_.copy_row(returned_++, slot_->tts_values, slot_->tts_isnull);
    return slot_;
  }
  void rewind() {
    started_ = false;
    returned_ = batch_.size();
  }

  TableReader& reader() { return reader_; }
  void close();

  // Null unless the scan is shared with other processes.
  std::unique_ptr<SharedSlices> slices;

 private:
  bool read_batch();
  bool start_next_chunk();
  std::span<const KeyRange> next_ranges();
  bool read_from_chunk();
  bool evaluate_conditions();
  void apply(const Condition& condition, Datum operand);

  TupleTableSlot* slot_;
  ExprContext* context_;
  const ScanPlan plan_;
  TableReader reader_;
  HorizonChecks horizon_checks_;
  List* operands_;  // ExprStates
  RowBatch batch_;
  KeyRanges ranges_;
  std::unique_ptr<IndexProbe> index_;
  Selection selection_;
  std::optional<EarlyFilter> early_filter_;
  Scan scan_;

  bool started_ = false;
  bool finished_ = false;
  bool has_slice_ = false;
  size_t batch_size_ = 0;
  size_t returned_ = 0;
};

}  // namespace asof::pg
