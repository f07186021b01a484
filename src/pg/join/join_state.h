#pragma once

#include "core/history/first_rows.h"
#include "core/history/floors.h"
#include "pg/fdw/horizon_checks.h"
#include "pg/join/join_plan.h"
#include "pg/join/outer_rows.h"
#include "pg/storage/row_batch.h"
#include "pg/storage/table_reader.h"

namespace asof::pg {

// A running batch join. It reads a batch of outer rows, and joins them a group at a time.
class JoinState {
 public:
  explicit JoinState(CustomScanState* node);

  // The scan tuple of the next joined row, or null.
  TupleTableSlot* next();
  void rewind();
  void close();

  TableReader& reader() { return reader_; }

 private:
  static constexpr size_t kGroupSize = Lookup::kGroupSize;

  TupleTableSlot* read_outer_row();
  bool add_request();
  bool read_batch();
  void look_up_group();
  TupleTableSlot* form_scan_tuple(uint32_t outer_row, bool with_match);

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
  FirstRows first_rows_;
  TupleTableSlot* match_;
  int outer_columns_ = 0;  // up to the last that is used

  // The batch. An outer row whose operands can match nothing has an empty window.
  size_t batch_size_ = 0;
  bool outer_ended_ = false;
  OuterRows outer_rows_;
  std::vector<NullableDatum> operand_values_;
  std::string key_;
  Arena key_bytes_;
  std::vector<Bytes> keys_;
  std::vector<Window> windows_;
  std::vector<uint32_t> order_;  // of joining

  // The group is `order_` from group_begin_ up to group_end_. `found_` has the places in it of
  // `matches_`.
  size_t joined_ = 0;
  size_t group_begin_ = 0;
  size_t group_end_ = 0;
  std::vector<size_t> found_;
  size_t next_match_ = 0;
};

}  // namespace asof::pg
