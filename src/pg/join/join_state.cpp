#include "pg/join/join_state.h"

#include <numeric>

#include "core/history/key_order.h"
#include "pg/fdw/bounds.h"

extern "C" {
#include "access/parallel.h"
#include "access/table.h"
#include "executor/executor.h"
}

namespace asof::pg {
namespace {

// More would overlap no more cache misses.
constexpr size_t kMaxBatch = 2 * Lookup::kGroupSize;
// A sweep's batch ends when it takes work_mem or this much. Any other ends there too, if its rows
// are that wide.
constexpr size_t kMaxBatchMemory = size_t{16} << 20;

const CustomScan& plan_of(const CustomScanState* node) {
  return *castNode(CustomScan, node->ss.ps.plan);
}

std::vector<OuterRows::Column> kept_columns(const JoinPlan& plan) {
  std::vector<OuterRows::Column> columns;
  for (int i = 0; i < plan.kept; ++i) {
    if (plan.sources[i] > 0) {
      columns.push_back({plan.sources[i] - 1, i});
    }
  }
  return columns;
}

}  // namespace

JoinState::JoinState(CustomScanState* node)
    : node_(node),
      outer_(static_cast<PlanState*>(linitial(node->custom_ps))),
      plan_(JoinPlan::decode(plan_of(node).custom_private)),
      relation_(call(
          [&] { return table_open(plan_.relid, IsParallelWorker() ? AccessShareLock : NoLock); })),
      reader_(relation_, node->ss.ps.state->es_snapshot),
      horizon_checks_(reader_, &node->ss.ps, static_cast<List*>(lthird(plan_of(node).custom_exprs)),
                      0),
      operands_(call([&] {
        return ExecInitExprList(static_cast<List*>(linitial(plan_of(node).custom_exprs)),
                                &node->ss.ps);
      })),
      match_filter_(call([&] {
        return ExecInitQual(static_cast<List*>(lsecond(plan_of(node).custom_exprs)), &node->ss.ps);
      })),
      matches_(reader_.definition(), plan_.lookup.columns),
      output_(reader_.view(), reader_.store(), matches_.projection(), matches_),
      floors_(reader_.view(), reader_.store(), output_),
      first_rows_(reader_.view(), reader_.store(), output_),
      match_(call([&] {
        return ExecInitExtraTupleSlot(node->ss.ps.state, RelationGetDescr(relation_),
                                      &TTSOpsVirtual);
      })),
      outer_rows_(kept_columns(plan_)),
      operand_values_(plan_.lookup.conditions.size()) {
  for (const int source : plan_.sources) {
    outer_columns_ = std::max(outer_columns_, source);
  }
  if (node->ss.ps.state->es_instrument != 0) {
    reader_.store().tally.emplace();
  }
  rewind();
}

void JoinState::rewind() {
  batch_size_ = std::min<size_t>(plan_.lookup.first_batch, kMaxBatch);
  order_.clear();
  joined_ = 0;
  outer_ended_ = false;
}

void JoinState::close() {
  reader_.close();
  call([&] { table_close(relation_, NoLock); });
}

// Returns the row, or null at the end, and evaluates its operands up to the first NULL.
TupleTableSlot* JoinState::read_outer_row() {
  return call([this]() -> TupleTableSlot* {
    ExprContext* context = node_->ss.ps.ps_ExprContext;
    ResetExprContext(context);
    TupleTableSlot* outer = ExecProcNode(outer_);
    if (TupIsNull(outer)) {
      return nullptr;
    }
    slot_getsomeattrs(outer, outer_columns_);
    TupleTableSlot* tuple = ExecClearTuple(node_->ss.ss_ScanTupleSlot);
    for (size_t i = 0; i < plan_.sources.size(); ++i) {
      const int source = plan_.sources[i];
      tuple->tts_values[i] = source > 0 ? outer->tts_values[source - 1] : 0;
      tuple->tts_isnull[i] = source < 0 || outer->tts_isnull[source - 1];
    }
    context->ecxt_scantuple = ExecStoreVirtualTuple(tuple);
    for (int i = 0; i < list_length(operands_); ++i) {
      NullableDatum& operand = operand_values_[i];
      operand.value = ExecEvalExprSwitchContext(static_cast<ExprState*>(list_nth(operands_, i)),
                                                context, &operand.isnull);
      if (operand.isnull) {
        break;
      }
    }
    return outer;
  });
}

// For those operands. Returns whether any row could match them.
bool JoinState::add_request() {
  const Definition& definition = reader_.definition();
  Window window;
  key_.clear();
  for (size_t i = 0; i < operand_values_.size() && !window.empty(); ++i) {
    const Condition& condition = plan_.lookup.conditions[i];
    const Datum operand = operand_values_[i].value;
    if (operand_values_[i].isnull ||
        (condition.column == Condition::kKey &&
         definition.key.append_operand(condition.part, operand, condition.type, key_) !=
             Fit::kExact)) {
      window = Window::none();
    } else if (condition.column == Condition::kValid) {
      window.checkpoints.max = definition.checkpoint.encode(operand);
    } else if (condition.column != Condition::kKey) {
      narrow(window, condition,
             interval_where(condition.op,
                            codec_of(definition, condition).operand(operand, condition.type)));
    }
  }
  if (window.empty() && !plan_.keeps_misses()) {
    return false;
  }
  keys_.push_back(key_bytes_.copy(key_));
  windows_.push_back(window);
  return true;
}

bool JoinState::read_batch() {
  horizon_checks_.finish();
  outer_rows_.clear();
  key_bytes_.reset();
  keys_.clear();
  windows_.clear();
  const size_t max_memory = std::min(static_cast<size_t>(work_mem) * 1024, kMaxBatchMemory);
  const auto memory = [&] {
    return outer_rows_.memory() + key_bytes_.used() + keys_.size() * sizeof(FirstRowRequest);
  };
  MemoryContext per_tuple = node_->ss.ps.ps_ExprContext->ecxt_per_tuple_memory;
  while (!outer_ended_ && (plan_.sweeps || keys_.size() < batch_size_) && memory() < max_memory) {
    const TupleTableSlot* outer = read_outer_row();
    outer_ended_ = outer == nullptr;
    MemoryContext caller = MemoryContextSwitchTo(per_tuple);
    if (outer != nullptr && add_request()) {
      outer_rows_.add(*outer);
    }
    MemoryContextSwitchTo(caller);
  }
  batch_size_ = std::min(2 * batch_size_, kMaxBatch);
  if (plan_.sweeps) {
    order_ = rough_key_order(keys_);
  } else {
    order_.resize(keys_.size());
    std::iota(order_.begin(), order_.end(), 0);
  }
  joined_ = group_end_ = 0;
  return !order_.empty();
}

void JoinState::look_up_group() {
  const std::span<const uint32_t> rest = std::span(order_).subspan(joined_);
  // A sweep jumps about in its batch, so what the next two groups read is loaded ahead.
  for (size_t i = kGroupSize; plan_.sweeps && i < std::min(rest.size(), 2 * kGroupSize); ++i) {
    prefetch_line(keys_[rest[i]].data());
    prefetch_line(&windows_[rest[i]]);
    outer_rows_.prefetch(rest[i]);
    if (i + kGroupSize < rest.size()) {
      prefetch_line(&keys_[rest[i + kGroupSize]]);
    }
  }
  const size_t count = std::min(rest.size(), kGroupSize);
  matches_.clear();
  found_.clear();
  next_match_ = 0;
  group_begin_ = joined_;
  output_.begin_batch(count);
  if (plan_.is_as_of()) {
    std::array<FloorRequest, kGroupSize> requests;
    for (size_t i = 0; i < count; ++i) {
      requests[i] = {keys_[rest[i]], windows_[rest[i]].checkpoints.max};
    }
    group_end_ = joined_ + floors_.emit({requests.data(), count},
                                        {.with_tombstones = false, .window = {}}, &found_);
  } else {
    std::array<FirstRowRequest, kGroupSize> requests;
    for (size_t i = 0; i < count; ++i) {
      requests[i] = {keys_[rest[i]], windows_[rest[i]]};
    }
    const Ordering& ordering = plan_.lookup.ordering;
    const Seek order = ordering.by_version      ? Seek::kLastVersion
                       : ordering.rows_backward ? Seek::kFloor
                                                : Seek::kCeiling;
    group_end_ = joined_ + first_rows_.emit({requests.data(), count}, order, &found_);
  }
  output_.end_batch({});
}

TupleTableSlot* JoinState::form_scan_tuple(uint32_t outer_row, bool with_match) {
  TupleTableSlot* tuple = ExecClearTuple(node_->ss.ss_ScanTupleSlot);
  for (size_t i = 0; i < plan_.sources.size(); ++i) {
    const int source = plan_.sources[i];
    const bool is_matched = source < 0 && with_match;
    tuple->tts_values[i] = is_matched ? match_->tts_values[-source - 1] : 0;
    tuple->tts_isnull[i] = !is_matched || match_->tts_isnull[-source - 1];
  }
  outer_rows_.copy_row(outer_row, *tuple);
  node_->ss.ps.ps_ExprContext->ecxt_scantuple = tuple;
  return ExecStoreVirtualTuple(tuple);
}

TupleTableSlot* JoinState::next() {
  const TableContext table(plan_.relid);
  while (joined_ < order_.size() || read_batch()) {
    if (joined_ == group_end_) {
      look_up_group();
    }
    const uint32_t row = order_[joined_];
    bool matches = next_match_ < found_.size() && group_begin_ + found_[next_match_] == joined_;
    ++joined_;
    if (matches) {
      matches_.copy_row(next_match_++, match_->tts_values, match_->tts_isnull);
      TupleTableSlot* tuple = form_scan_tuple(row, true);
      matches = !windows_[row].empty() &&
                (match_filter_ == nullptr || call([&] {
                   return ExecQualAndReset(match_filter_, node_->ss.ps.ps_ExprContext);
                 }));
      if (matches && plan_.type != JOIN_ANTI) {
        return tuple;
      }
    }
    if (!matches && plan_.keeps_misses()) {
      return form_scan_tuple(row, false);
    }
  }
  return nullptr;
}

}  // namespace asof::pg
