#include "pg/join/join_state.h"

extern "C" {
#include "access/table.h"
#include "executor/executor.h"
}

namespace asof::pg {
namespace {

// Outer rows may be wide, and more would overlap no more cache misses.
constexpr size_t kMaxBatch = 2 * Lookup::kGroupSize;

const CustomScan& plan_of(const CustomScanState* node) {
  return *castNode(CustomScan, node->ss.ps.plan);
}

TupleTableSlot* new_slot(const CustomScanState* node, TupleDesc columns) {
  return call([&] {
    MemoryContext context = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
    TupleTableSlot* slot = ExecInitExtraTupleSlot(node->ss.ps.state, columns, &TTSOpsVirtual);
    MemoryContextSwitchTo(context);
    return slot;
  });
}

}  // namespace

JoinState::JoinState(CustomScanState* node)
    : node_(node),
      outer_(static_cast<PlanState*>(linitial(node->custom_ps))),
      plan_(JoinPlan::decode(plan_of(node).custom_private)),
      relation_(call([&] { return table_open(plan_.relid, NoLock); })),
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
      match_(new_slot(node, RelationGetDescr(relation_))) {
  if (node->ss.ps.state->es_instrument != 0) {
    reader_.store().tally.emplace();
  }
  rewind();
}

void JoinState::rewind() {
  batch_size_ = std::min<size_t>(plan_.lookup.first_batch, kMaxBatch);
  buffered_ = joined_ = 0;
  outer_ended_ = false;
}

void JoinState::close() {
  reader_.close();
  call([&] { table_close(relation_, NoLock); });
}

TupleTableSlot* JoinState::form_scan_tuple(const TupleTableSlot& outer, bool with_match) {
  TupleTableSlot* tuple = ExecClearTuple(node_->ss.ss_ScanTupleSlot);
  for (size_t i = 0; i < plan_.sources.size(); ++i) {
    const int source = plan_.sources[i];
    const TupleTableSlot& from = source > 0 ? outer : *match_;
    tuple->tts_values[i] = from.tts_values[std::abs(source) - 1];
    tuple->tts_isnull[i] = (source < 0 && !with_match) || from.tts_isnull[std::abs(source) - 1];
  }
  node_->ss.ps.ps_ExprContext->ecxt_scantuple = tuple;
  return ExecStoreVirtualTuple(tuple);
}

// For the outer row in the scan tuple.
size_t JoinState::add_request() {
  const Definition& definition = reader_.definition();
  key_.clear();
  for (int i = 0;; ++i) {
    const Condition& condition = plan_.lookup.conditions[i];
    bool is_null = false;
    const Datum operand = call([&] {
      return ExecEvalExpr(static_cast<ExprState*>(list_nth(operands_, i)),
                          node_->ss.ps.ps_ExprContext, &is_null);
    });
    if (is_null) {
      return kNoRequest;
    }
    if (condition.column == Condition::kValid) {
      requests_.push_back({key_bytes_.copy(key_), definition.checkpoint.encode(operand)});
      return requests_.size() - 1;
    }
    if (definition.key.append_operand(condition.part, operand, condition.type, key_) !=
        Fit::kExact) {
      return kNoRequest;
    }
  }
}

bool JoinState::read_outer_rows() {
  horizon_checks_.finish();
  buffered_ = joined_ = answered_ = 0;
  requests_.clear();
  key_bytes_.reset();
  ExprContext* context = node_->ss.ps.ps_ExprContext;
  while (buffered_ < batch_size_ && !outer_ended_) {
    if (buffered_ == outer_rows_.size()) {
      outer_rows_.push_back({new_slot(node_, ExecGetResultType(outer_)), kNoRequest});
    }
    OuterRow& row = outer_rows_[buffered_];
    outer_ended_ = call([&] {
      ResetExprContext(context);
      TupleTableSlot* read = ExecProcNode(outer_);
      return TupIsNull(read) || ExecCopySlot(row.slot, read) == nullptr;
    });
    if (!outer_ended_) {
      form_scan_tuple(*row.slot, false);
      MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
      row.request = add_request();
      MemoryContextSwitchTo(caller);
      ++buffered_;
    }
  }
  batch_size_ = std::min(2 * batch_size_, kMaxBatch);
  return buffered_ > 0;
}

// Puts the request's row, if it has one, in `match_`. Requests come in order.
bool JoinState::find_match(size_t request) {
  if (request == kNoRequest) {
    return false;
  }
  if (request == answered_) {
    matches_.clear();
    found_.clear();
    next_match_ = 0;
    first_asked_ = answered_;
    output_.begin_batch(kMaxBatch);
    answered_ += floors_.emit(std::span(requests_).subspan(first_asked_),
                              {.with_tombstones = false, .window = {}}, &found_);
    output_.end_batch({});
  }
  if (next_match_ == found_.size() || first_asked_ + found_[next_match_] != request) {
    return false;
  }
  matches_.copy_row(next_match_++, match_->tts_values, match_->tts_isnull);
  return true;
}

TupleTableSlot* JoinState::next() {
  const TableContext table(plan_.relid);
  const bool keeps_matches = plan_.type != JOIN_ANTI;
  const bool keeps_misses = plan_.type == JOIN_LEFT || plan_.type == JOIN_ANTI;
  while (joined_ < buffered_ || read_outer_rows()) {
    const OuterRow& row = outer_rows_[joined_++];
    bool matches = find_match(row.request);
    if (matches) {
      TupleTableSlot* tuple = form_scan_tuple(*row.slot, true);
      matches = match_filter_ == nullptr ||
                call([&] { return ExecQualAndReset(match_filter_, node_->ss.ps.ps_ExprContext); });
      if (matches && keeps_matches) {
        return tuple;
      }
    }
    if (!matches && keeps_misses) {
      return form_scan_tuple(*row.slot, false);
    }
    check_for_interrupts();
  }
  return nullptr;
}

}  // namespace asof::pg
