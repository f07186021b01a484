// The batch join: an as-of join on a history table's whole key, or a LATERAL sub-query for the
// first row of one key. Each outer row has at most one match, as in a nested loop, but several are
// looked up together so that their cache misses overlap.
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
  // = on each part of the key, in order. Then `valid @>`; or else any bounds, and the order in
  // which the match is the first row.
  ScanPlan lookup;
  // For each column of the scan tuple: the outer plan's column, or the history table's, negated.
  std::vector<int> sources;
  int kept = 0;         // how many of them are needed once the operands are known
  bool sweeps = false;  // takes the outer rows in large batches, each in the order of its keys

  bool is_as_of() const { return lookup.conditions.back().column == Condition::kValid; }
  bool keeps_misses() const { return type == JOIN_LEFT || type == JOIN_ANTI; }

  List* encode() const;
  static JoinPlan decode(const List* encoded);
};

extern const CustomScanMethods kJoinScanMethods;

}  // namespace asof::pg
