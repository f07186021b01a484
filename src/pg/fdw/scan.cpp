#include "pg/fdw/explain.h"
#include "pg/fdw/history_scan.h"

extern "C" {
#include "executor/executor.h"
}

namespace asof::pg {
namespace {

HistoryScan* state_of(ForeignScanState* node) { return static_cast<HistoryScan*>(node->fdw_state); }

void begin_scan(ForeignScanState* node, int flags) {
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) == 0) {
    node->fdw_state = make_in<HistoryScan>(node->ss.ps.state->es_query_cxt, node);
  }
}

void end_scan(ForeignScanState* node) {
  if (HistoryScan* state = state_of(node)) {
    state->close();
  }
}

void explain(ForeignScanState* node, ExplainState* output) {
  const ForeignScan* plan = castNode(ForeignScan, node->ss.ps.plan);
  HistoryScan* state = state_of(node);
  explain_scan(node->ss.ps, RelationGetRelid(node->ss.ss_currentRelation),
               ScanPlan::decode(plan->fdw_private), plan->fdw_exprs,
               state != nullptr ? &state->reader() : nullptr, output);
}

Size make_slices(ForeignScanState* node, ParallelContext* /*context*/) {
  HistoryScan& scan = *state_of(node);
  const TableContext context(scan.reader().table().relid);
  scan.slices = std::make_unique<SharedSlices>(scan.reader().view(), scan.reader().store());
  return scan.slices->shared_size();
}

void share_slices(ForeignScanState* node, ParallelContext* /*context*/, void* memory) {
  state_of(node)->slices->share(memory);
}

void find_slices(ForeignScanState* node, shm_toc* /*contents*/, void* memory) {
  state_of(node)->slices = std::make_unique<SharedSlices>(memory);
}

}  // namespace

void set_scan_callbacks(FdwRoutine& routine) {
  routine.BeginForeignScan = Shim<begin_scan>::run;
  routine.IterateForeignScan = [](ForeignScanState* node) { return state_of(node)->next(); };
  routine.ReScanForeignScan = [](ForeignScanState* node) { state_of(node)->rewind(); };
  routine.EndForeignScan = Shim<end_scan>::run;
  routine.ExplainForeignScan = Shim<explain>::run;
  routine.EstimateDSMForeignScan = Shim<make_slices>::run;
  routine.InitializeDSMForeignScan = Shim<share_slices>::run;
  routine.ReInitializeDSMForeignScan = Shim<share_slices>::run;
  routine.InitializeWorkerForeignScan = Shim<find_slices>::run;
}

}  // namespace asof::pg
