#include "pg/fdw/explain.h"
#include "pg/fdw/scan_state.h"

extern "C" {
#include "executor/executor.h"
}

namespace asof::pg {
namespace {

ScanState* state_of(ForeignScanState* node) { return static_cast<ScanState*>(node->fdw_state); }

void begin_scan(ForeignScanState* node, int flags) {
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) == 0) {
    node->fdw_state = make_in<ScanState>(node->ss.ps.state->es_query_cxt, node);
  }
}

void end_scan(ForeignScanState* node) {
  if (ScanState* state = state_of(node)) {
    state->close();
  }
}

}  // namespace

void set_scan_callbacks(FdwRoutine& routine) {
  routine.BeginForeignScan = Shim<begin_scan>::run;
  routine.IterateForeignScan = [](ForeignScanState* node) { return state_of(node)->next(); };
  routine.ReScanForeignScan = [](ForeignScanState* node) { state_of(node)->rewind(); };
  routine.EndForeignScan = Shim<end_scan>::run;
  routine.ExplainForeignScan = Shim<explain_scan>::run;
}

}  // namespace asof::pg
