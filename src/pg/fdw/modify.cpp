#include "pg/fdw/callbacks.h"
#include "pg/schema/lists.h"
#include "pg/storage/writer.h"

extern "C" {
#include "access/sysattr.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
}

namespace asof::pg {
namespace {

const ModifyTable* plan_of(const ModifyTableState* state) {
  return castNode(ModifyTable, state->ps.plan);  // none for COPY
}

// Working `valid` out costs two look-ups a row, so it is done only for those who can see it.
bool is_valid_observed(const ResultRelInfo* result, const List* returning, AttrNumber valid) {
  const TriggerDesc* triggers = result->ri_TrigDesc;
  if (triggers != nullptr && triggers->trig_insert_after_row) {
    return true;
  }
  const ResultRelInfo* named = result->ri_RootResultRelInfo ? result->ri_RootResultRelInfo : result;
  return call([&] {
    Bitmapset* columns = nullptr;
    pull_varattnos(reinterpret_cast<Node*>(const_cast<List*>(returning)), named->ri_RangeTableIndex,
                   &columns);
    return bms_is_member(valid - FirstLowInvalidHeapAttributeNumber, columns) ||
           bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, columns);
  });
}

void begin_writing(ModifyTableState* state, ResultRelInfo* result, const List* returning) {
  Relation relation = result->ri_RelationDesc;
  const ModifyTable* plan = plan_of(state);
  const EState* estate = state->ps.state;
  const AttrNumber valid = open_table(relation)->definition.valid_column;
  const Writer::Options options{
      .command =
          plan != nullptr ? estate->es_output_cid : call([] { return GetCurrentCommandId(true); }),
      .skip_repeats = plan != nullptr && plan->onConflictAction == ONCONFLICT_NOTHING,
      .exact_validity = valid != InvalidAttrNumber && is_valid_observed(result, returning, valid)};
  result->ri_FdwState = make_in<Writer>(estate->es_query_cxt, relation, options);
}

void begin_modify(ModifyTableState* state, ResultRelInfo* result, List* /*fdw_private*/,
                  int subplan, int flags) {
  const List* lists = plan_of(state)->returningLists;
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) == 0 && state->operation == CMD_INSERT) {
    begin_writing(state, result,
                  lists != NIL ? static_cast<const List*>(list_nth(lists, subplan)) : NIL);
  }
}

// For COPY, and for rows routed to a partition.
void begin_insert(ModifyTableState* state, ResultRelInfo* result) {
  begin_writing(state, result, result->ri_returningList);
}

// PostgreSQL leaves all this to a foreign table's server.
void check_constraints(EState* estate, ResultRelInfo* result, TupleTableSlot* slot) {
  Relation relation = result->ri_RelationDesc;
  const bool was_routed =
      result->ri_RootResultRelInfo != nullptr &&
      (result->ri_TrigDesc == nullptr || !result->ri_TrigDesc->trig_insert_before_row);
  call([&] {
    if (result->ri_WithCheckOptions != NIL) {
      ExecWithCheckOptions(WCO_RLS_INSERT_CHECK, result, slot, estate);
    }
    if (relation->rd_att->constr != nullptr) {
      ExecConstraints(result, slot, estate);
    }
    if (relation->rd_rel->relispartition && !was_routed) {
      ExecPartitionCheck(result, slot, estate, true);
    }
  });
}

TupleTableSlot* insert_row(EState* estate, ResultRelInfo* result, TupleTableSlot* slot,
                           TupleTableSlot* /*plan_slot*/) {
  Writer& writer = *static_cast<Writer*>(result->ri_FdwState);
  TupleTableSlot* stored = writer.prepare(slot);
  check_constraints(estate, result, stored);
  return writer.add_prepared() ? stored : nullptr;
}

void end_writing(EState* /*estate*/, ResultRelInfo* result) {
  if (auto* writer = static_cast<Writer*>(result->ri_FdwState)) {
    writer->finish();
  }
}

void truncate_tables(List* relations, DropBehavior /*behavior*/, bool /*restart_sequences*/) {
  for (Relation relation : pointers_in<RelationData>(relations)) {
    truncate_backing(open_table(relation)->backing);
  }
}

}  // namespace

void set_modify_callbacks(FdwRoutine& routine) {
  routine.BeginForeignModify = Shim<begin_modify>::run;
  routine.BeginForeignInsert = Shim<begin_insert>::run;
  routine.ExecForeignInsert = Shim<insert_row>::run;
  routine.EndForeignModify = Shim<end_writing>::run;
  routine.EndForeignInsert = Shim<end_writing>::run;
  routine.ExecForeignTruncate = Shim<truncate_tables>::run;
}

}  // namespace asof::pg
