#include "pg/fdw/history_scan.h"

#include "pg/fdw/bounds.h"
#include "pg/storage/changer.h"
#include "pg/types/elements.h"

extern "C" {
#include "executor/executor.h"
}

namespace asof::pg {
namespace {

// Small enough for a batch's values to stay in the CPU's cache.
constexpr size_t kMaxBatch = 512;
// The same, where a batch is cheap to begin because it reads one segment.
constexpr size_t kMaxUnorderedBatch = 128;

const ForeignScan& plan_of(const ForeignScanState* node) {
  return *castNode(ForeignScan, node->ss.ps.plan);
}

TableReader reader_for(const ForeignScanState* node, const ScanPlan& plan) {
  EState* estate = node->ss.ps.state;
  Relation relation = node->ss.ss_currentRelation;
  // A recheck of another table's row makes a copy of the plan, which never reads this one.
  if (estate->es_epq_active == nullptr) {
    if (plan.is_change_target) {
      return {relation, Changer::of(estate, relation).log()};
    }
    const ExecRowMark* mark = ExecFindRowMark(estate, plan_of(node).scan.scanrelid, true);
    if (mark != nullptr && mark->strength != LCS_NONE) {
      return {relation, lock_rows(estate, relation, *mark)};
    }
  }
  return {relation, estate->es_snapshot};
}

}  // namespace

HistoryScan::HistoryScan(ForeignScanState* node)
    : slot_(node->ss.ss_ScanTupleSlot),
      context_(node->ss.ps.ps_ExprContext),
      plan_(ScanPlan::decode(plan_of(node).fdw_private)),
      reader_(reader_for(node, plan_)),
      horizon_checks_(reader_, &node->ss.ps, plan_of(node).fdw_exprs,
                      static_cast<int>(plan_.conditions.size())),
      operands_(call([&] {
        List* operands = list_copy(plan_of(node).fdw_exprs);
        return ExecInitExprList(list_truncate(operands, static_cast<int>(plan_.conditions.size())),
                                &node->ss.ps);
      })),
      batch_(reader_.definition(), plan_.columns),
      ranges_(reader_.definition().key),
      scan_(reader_.view(), reader_.store(), batch_.projection(), batch_) {
  std::fill_n(slot_->tts_isnull, slot_->tts_tupleDescriptor->natts, true);
  selection_.by_version = plan_.ordering.by_version;
  selection_.backward = plan_.ordering.rows_backward;
  selection_.any_order = plan_.ordering.any;
  selection_.with_tombstones = plan_.last_rows_only;
  if (!plan_.tested_early.empty()) {
    scan_.set_filter(&early_filter_.emplace(node, reader_.definition(), plan_.tested_early));
  }
  if (!plan_.indexed.empty()) {
    index_ = std::make_unique<IndexProbe>(
        reader_.view(), reader_.store(),
        planned_index(reader_.table().relid, reader_.definition(), plan_.indexed));
  }
  if (node->ss.ps.state->es_instrument != 0) {
    reader_.store().tally.emplace();
  }
}

void HistoryScan::close() {
  if (index_) {
    index_->close();
  }
  reader_.close();
}

void HistoryScan::apply(const Condition& condition, Datum operand) {
  const ScalarCodec& codec = codec_of(reader_.definition(), condition);
  const auto for_each_value = [&](auto use) {
    if (condition.op != Condition::kAny) {
      use(operand);
      return;
    }
    const Elements elements(operand);
    for (int i = 0; i < elements.count; ++i) {
      if (!elements.nulls[i]) {
        use(elements.values[i]);
      }
    }
  };

  if (condition.column == Condition::kValid) {
    selection_.as_of = codec.encode(operand);
  } else if (condition.column == Condition::kCheckpoint ||
             condition.column == Condition::kVersion) {
    Interval bounds = Interval::none();
    for_each_value([&](Datum value) {
      bounds.include(interval_where(condition.op, codec.operand(value, condition.type)));
    });
    narrow(selection_.window, condition, bounds);
  } else {
    KeyRanges& ranges = condition.column == Condition::kKey ? ranges_ : index_->values();
    if (condition.is_equality()) {
      for_each_value([&](Datum value) { ranges.add_value(condition, value); });
      ranges.end_part();
    } else {
      ranges.add_bound(condition, operand);
    }
  }
}

// Returns false if an operand is NULL, which no row can match.
bool HistoryScan::evaluate_conditions() {
  ranges_.clear();
  if (index_) {
    index_->values().clear();
  }
  selection_.window = {};
  for (size_t i = 0; i < plan_.conditions.size(); ++i) {
    auto* expression = static_cast<ExprState*>(list_nth(operands_, static_cast<int>(i)));
    bool is_null = false;
    const Datum operand = call([&] { return ExecEvalExpr(expression, context_, &is_null); });
    if (is_null) {
      return false;
    }
    apply(plan_.conditions[i], operand);
  }
  if (plan_.last_rows_only) {
    selection_.as_of = selection_.window.checkpoints.max;
  }
  ranges_.start(plan_.ordering.keys_backward);
  if (index_) {
    index_->start(selection_, ranges_.next_chunk());
  }
  return true;
}

// Empty at the end.
std::span<const KeyRange> HistoryScan::next_ranges() {
  if (!slices) {
    return ranges_.next_chunk();
  }
  for (;;) {
    check_for_interrupts();
    const std::span<const KeyRange> all =
        has_slice_ ? ranges_.next_chunk() : std::span<const KeyRange>();
    if (all.empty()) {
      has_slice_ = slices->take_next();
      if (!has_slice_) {
        return {};
      }
      ranges_.start_over();
    } else if (const std::span<const KeyRange> own = slices->clip(all); !own.empty()) {
      return own;
    }
  }
}

// Returns false at the end.
bool HistoryScan::start_next_chunk() {
  const IndexSearch::Candidates chunk =
      index_ ? index_->next(batch_size_) : IndexSearch::Candidates{next_ranges(), {}};
  scan_.start(chunk.keys, selection_, chunk.checkpoints);
  return !chunk.keys.empty();
}

// Returns false at the end of the chunk.
bool HistoryScan::read_from_chunk() {
  while (scan_.read(batch_size_) > 0) {
    if (index_) {
      batch_.keep_if([&](size_t row) {
        batch_.copy_row(row, slot_->tts_values, slot_->tts_isnull);
        return index_->admits(slot_->tts_values, slot_->tts_isnull);
      });
    }
    if (batch_.size() > 0) {
      return true;
    }
    batch_.clear();
    check_for_interrupts();
  }
  return false;
}

bool HistoryScan::read_batch() {
  const TableContext context(reader_.table().relid);
  batch_.clear();
  returned_ = 0;
  if (!std::exchange(started_, true)) {
    horizon_checks_.finish();
    batch_size_ = plan_.first_batch;
    has_slice_ = false;
    finished_ = !evaluate_conditions() || !start_next_chunk();
  }
  while (!finished_ && !read_from_chunk()) {
    check_for_interrupts();
    finished_ = !start_next_chunk();
  }
  batch_size_ = std::min(4 * batch_size_, selection_.any_order ? kMaxUnorderedBatch : kMaxBatch);
  return !finished_;
}

}  // namespace asof::pg
