#include "pg/fdw/early_filter.h"

extern "C" {
#include "executor/executor.h"
}

namespace asof::pg {

EarlyFilter::EarlyFilter(ForeignScanState* node, const Definition& definition,
                         std::span<const AttrNumber> columns)
    : node_(node),
      context_(call([&] { return CreateExprContext(node->ss.ps.state); })),
      tested_(definition, columns) {
  context_->ecxt_scantuple = node->ss.ss_ScanTupleSlot;
}

size_t EarlyFilter::select(const RowRun& run, std::span<uint32_t> passed) {
  tested_.clear();
  tested_.add_run(run);
  return call([&] {
    ExprState* const filter = node_->ss.ps.qual;
    TupleTableSlot* const slot = ExecStoreVirtualTuple(ExecClearTuple(context_->ecxt_scantuple));
    MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
    size_t count = 0;
    const RowBatch& tested = tested_;
    ExprContext* const context = context_;
    for (uint32_t i = 0, rows = tested.size(); i < rows; ++i) {
      tested.copy_row(i, slot->tts_values, slot->tts_isnull);
      bool is_null = false;
      if (DatumGetBool(ExecEvalExpr(filter, context, &is_null))) {
        passed[count++] = i;
      }
    }
    MemoryContextSwitchTo(caller);
    ResetExprContext(context_);
    return count;
  });
}

void EarlyFilter::note_removed(size_t rows) {
  InstrCountFiltered1(node_, static_cast<double>(rows));
}

}  // namespace asof::pg
