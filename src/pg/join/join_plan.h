// The batch join: an as-of join on a history table's whole key. Each outer row has at most one
// match, as in a nested loop, but several are looked up together so that their cache misses
// overlap.
#pragma once

#include "pg/fdw/scan_plan.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace asof::pg {

inline bool enable_batch_join = true;

void install_batch_join();

// A CustomScan's custom_private. Its custom_exprs are three lists: the conditions' operands, the
// other clauses that a match must pass, and the horizon checks.
struct JoinPlan {
  Oid relid;
  JoinType type;
  ScanPlan lookup;  // = on each part of the key, in order, and then `valid @>`
  // For each column of the scan tuple: the outer plan's column, or the history table's, negated.
  std::vector<int> sources;

  List* encode() const;
  static JoinPlan decode(const List* encoded);
};

extern const CustomScanMethods kJoinScanMethods;

}  // namespace asof::pg
