// The executor's callbacks for the batch join.
#include "pg/fdw/explain.h"
#include "pg/join/join_state.h"
#include "pg/versions/explain.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace asof::pg {
namespace {

struct JoinNode {
  CustomScanState base;
  JoinState* state;  // null under EXPLAIN without ANALYZE
};

JoinState*& state_of(void* node) { return static_cast<JoinNode*>(node)->state; }
PlanState* outer_of(CustomScanState* node) {
  return static_cast<PlanState*>(linitial(node->custom_ps));
}
CustomScan* scan_of(CustomScanState* node) { return castNode(CustomScan, node->ss.ps.plan); }

void begin_join(CustomScanState* node, EState* estate, int flags) {
  call([&] {
    auto* outer = static_cast<Plan*>(linitial(scan_of(node)->custom_plans));
    node->custom_ps = list_make1(ExecInitNode(outer, estate, flags));
  });
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) == 0) {
    state_of(node) = make_in<JoinState>(estate->es_query_cxt, node);
  }
}

TupleTableSlot* next_scan_tuple(ScanState* node) { return state_of(node)->next(); }

// No row of this join is ever rechecked. But older minor releases call this in place of the scan
// while any row of the statement is, even in a sub-query.
bool recheck(ScanState* node, TupleTableSlot* /*tuple*/) {
  return next_scan_tuple(node) != nullptr;
}

TupleTableSlot* next_result(CustomScanState* node) {
  return ExecScan(&node->ss, Shim<next_scan_tuple>::run, Shim<recheck>::run);
}

void end_join(CustomScanState* node) {
  if (JoinState* state = state_of(node)) {
    state->close();
  }
  call([&] { ExecEndNode(outer_of(node)); });
}

void rescan_join(CustomScanState* node) {
  state_of(node)->rewind();
  PlanState* outer = outer_of(node);
  call([&] {
    if (node->ss.ps.chgParam != nullptr) {
      UpdateChangedParamSet(outer, node->ss.ps.chgParam);
    }
    if (outer->chgParam == nullptr) {
      ExecReScan(outer);
    }
  });
}

const char* name_of(JoinType type) {
  switch (type) {
    case JOIN_LEFT:
      return "Left";
    case JOIN_SEMI:
      return "Semi";
    case JOIN_ANTI:
      return "Anti";
    default:
      return "Inner";
  }
}

void explain_join(CustomScanState* node, List* ancestors, ExplainState* output) {
  CustomScan* scan = scan_of(node);
  const JoinPlan plan = JoinPlan::decode(scan->custom_private);
  call([&] {
    ExplainPropertyText("Join Type", name_of(plan.type), output);
    ExplainPropertyText("History Table", get_rel_name(plan.relid), output);
    if (!plan.is_as_of()) {
      ExplainPropertyText("Match", "first row", output);
    }
    if (plan.sweeps) {
      ExplainPropertyText("Batches", "sorted by key", output);
    }
    if (auto* filter = static_cast<List*>(lsecond(scan->custom_exprs))) {
      List* context = set_deparse_context_plan(output->deparse_cxt, &scan->scan.plan, ancestors);
      auto* all = reinterpret_cast<Node*>(make_ands_explicit(filter));
      ExplainPropertyText("Join Filter", deparse_expression(all, context, true, false), output);
    }
  });
  JoinState* state = state_of(node);
  explain_scan(node->ss.ps, plan.relid, plan.lookup,
               static_cast<List*>(linitial(scan->custom_exprs)),
               state != nullptr ? &state->reader() : nullptr, output);
}

Node* create_node(CustomScan* /*plan*/) {
  static const CustomExecMethods kMethods = [] {
    CustomExecMethods methods{};
    methods.CustomName = kJoinScanMethods.CustomName;
    methods.BeginCustomScan = Shim<begin_join>::run;
    methods.ExecCustomScan = next_result;
    methods.EndCustomScan = Shim<end_join>::run;
    methods.ReScanCustomScan = Shim<rescan_join>::run;
    methods.ExplainCustomScan = Shim<explain_join>::run;
    return methods;
  }();
  Node* node = newNode(sizeof(JoinNode), T_CustomScanState);
  castNode(CustomScanState, node)->methods = &kMethods;
  return node;
}

}  // namespace

const CustomScanMethods kJoinScanMethods{"AsofJoin", create_node};

}  // namespace asof::pg
