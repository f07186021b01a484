#pragma once

#include "core/history/floors.h"
#include "pg/fdw/horizon_checks.h"
#include "pg/join/join_plan.h"
#include "pg/storage/row_batch.h"
#include "pg/storage/table_reader.h"

namespace asof::pg {

// A running batch join.
class JoinState {
 public:
  explicit JoinState(CustomScanState* node);

  // The scan tuple of the next joined row, or null.
  TupleTableSlot* next();
  void rewind();
  void close();

  TableReader& reader() { return reader_; }

 private:
  static constexpr size_t kNoRequest = SIZE_MAX;

  struct OuterRow {
    TupleTableSlot* slot;
    size_t request;  // kNoRequest if its operands can match nothing
  };

  bool read_outer_rows();
  size_t add_request();
  bool find_match(size_t request);
  TupleTableSlot* form_scan_tuple(const TupleTableSlot& outer, bool with_match);

  CustomScanState* node_;
  PlanState* outer_;
  const JoinPlan plan_;
  Relation relation_;
  TableReader reader_;
  HorizonChecks horizon_checks_;
  List* operands_;  // ExprStates
  ExprState* match_filter_;
  RowBatch matches_;
  Output output_;
  Floors floors_;

  std::vector<OuterRow> outer_rows_;  // its slots are kept from batch to batch
  size_t batch_size_ = 0;
  size_t buffered_ = 0;
  size_t joined_ = 0;
  bool outer_ended_ = false;

  std::string key_;
  Arena key_bytes_;
  std::vector<FloorRequest> requests_;
  // `matches_` answers the requests from first_asked_ up to answered_, and `found_` says which.
  size_t first_asked_ = 0;
  size_t answered_ = 0;
  std::vector<size_t> found_;
  size_t next_match_ = 0;
  TupleTableSlot* match_;
};

}  // namespace asof::pg
