#pragma once

#include "pg/fdw/callbacks.h"
#include "pg/fdw/scan_plan.h"
#include "pg/storage/table_reader.h"

namespace asof::pg {

// Shows what a scan of a history table answers itself and, if it has run, what it has read.
// `operands` are the conditions', as expressions of the plan node.
void explain_scan(const PlanState& node, Oid relid, const ScanPlan& plan, const List* operands,
                  TableReader* reader, ExplainState* output);

}  // namespace asof::pg
