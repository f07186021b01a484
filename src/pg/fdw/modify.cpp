#include "pg/fdw/callbacks.h"
#include "pg/fdw/change_target.h"
#include "pg/fdw/named_columns.h"
#include "pg/schema/lists.h"
#include "pg/storage/changer.h"
#include "pg/storage/log_writer.h"
#include "pg/storage/subscription.h"
#include "pg/storage/writer.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
}

namespace asof::pg {
namespace {

constexpr const char* kRowNumberColumn = "ctid";

// An UPDATE of a partitioned table may both change a partition's rows and move others into it.
struct ModifyState {
  Writer* writer = nullptr;
  Changer* changer = nullptr;
  AttrNumber row_number = InvalidAttrNumber;  // in the plan's tuple
  const Bitmapset* assigned = nullptr;
  bool returns_rows = false;
  bool exact_validity = false;
};

ModifyState& state_of(EState* estate, ResultRelInfo* result) {
  if (result->ri_FdwState == nullptr) {
    result->ri_FdwState = make_in<ModifyState>(estate->es_query_cxt);
  }
  return *static_cast<ModifyState*>(result->ri_FdwState);
}

const ModifyTable* plan_of(const ModifyTableState* state) {
  return castNode(ModifyTable, state->ps.plan);  // none for COPY
}

// Working `valid` out costs two look-ups a row, so it is done only for those who can see it.
bool is_valid_observed(const ResultRelInfo* result, CmdType command, const List* returning,
                       Index named_as) {
  const TriggerDesc* triggers = result->ri_TrigDesc;
  const bool has_trigger =
      triggers != nullptr &&
      (command == CMD_INSERT ? triggers->trig_insert_after_row : triggers->trig_update_after_row);
  if (!has_trigger && returning == NIL) {
    return false;
  }
  const AttrNumber valid = open_table(result->ri_RelationDesc)->definition.valid_column;
  return valid != InvalidAttrNumber &&
         (has_trigger || has_column(add_columns_of(returning, named_as, nullptr), valid));
}

void begin_writing(ModifyTableState* state, ResultRelInfo* result, const List* returning) {
  const ModifyTable* plan = plan_of(state);
  EState* estate = state->ps.state;
  const ResultRelInfo* named = result->ri_RootResultRelInfo ? result->ri_RootResultRelInfo : result;
  // Where an UPDATE moves rows, RETURNING names them by another of its partitions.
  const Index named_as = state->operation == CMD_UPDATE ? state->resultRelInfo->ri_RangeTableIndex
                                                        : named->ri_RangeTableIndex;
  const Writer::Options options{
      .command = plan != nullptr ? estate->es_output_cid : writing_command(),
      .skip_repeats = plan != nullptr && plan->onConflictAction == ONCONFLICT_NOTHING,
      .exact_validity = state_of(estate, result).exact_validity ||
                        is_valid_observed(result, CMD_INSERT, returning, named_as)};
  state_of(estate, result).writer =
      make_in<Writer>(estate->es_query_cxt, result->ri_RelationDesc, options);
}

void add_row_number(PlannerInfo* root, Index relation, RangeTblEntry* /*entry*/,
                    Relation /*table*/) {
  add_row_identity_var(root,
                       makeVar(static_cast<int>(relation), SelfItemPointerAttributeNumber, TIDOID,
                               -1, InvalidOid, 0),
                       relation, kRowNumberColumn);
}

void begin_changing(ModifyTableState* state, ResultRelInfo* result, const List* returning) {
  EState* estate = state->ps.state;
  ModifyState& modify = state_of(estate, result);
  modify.changer = &Changer::of(estate, result->ri_RelationDesc);
  modify.returns_rows = returning != NIL;
  modify.exact_validity =
      is_valid_observed(result, state->operation, returning, result->ri_RangeTableIndex);
  call([&] {
    modify.row_number =
        ExecFindJunkAttributeInTlist(outerPlan(state->ps.plan)->targetlist, kRowNumberColumn);
    if (state->operation == CMD_UPDATE && !executor_needs_whole_row(result->ri_RelationDesc)) {
      modify.assigned = ExecGetUpdatedCols(result, estate);
    }
  });
}

void begin_modify(ModifyTableState* state, ResultRelInfo* result, List* /*fdw_private*/,
                  int subplan, int flags) {
  if ((flags & EXEC_FLAG_EXPLAIN_ONLY) != 0) {
    return;
  }
  const List* lists = plan_of(state)->returningLists;
  const auto begin = state->operation == CMD_INSERT ? begin_writing : begin_changing;
  begin(state, result, lists != NIL ? static_cast<const List*>(list_nth(lists, subplan)) : NIL);
}

// For COPY, and for rows routed to a partition.
void begin_insert(ModifyTableState* state, ResultRelInfo* result) {
  begin_writing(state, result, result->ri_returningList);
}

// PostgreSQL leaves all this to a foreign table's server.
void check_constraints(EState* estate, ResultRelInfo* result, TupleTableSlot* slot,
                       CmdType command) {
  Relation relation = result->ri_RelationDesc;
  const bool was_routed =
      command == CMD_INSERT && result->ri_RootResultRelInfo != nullptr &&
      (result->ri_TrigDesc == nullptr || !result->ri_TrigDesc->trig_insert_before_row);
  call([&] {
    if (result->ri_WithCheckOptions != NIL) {
      // A statement has options of one of the two kinds, also for a row that an UPDATE moves here.
      ExecWithCheckOptions(WCO_RLS_INSERT_CHECK, result, slot, estate);
      ExecWithCheckOptions(WCO_RLS_UPDATE_CHECK, result, slot, estate);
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
  Writer& writer = *state_of(estate, result).writer;
  TupleTableSlot* stored = writer.prepare(slot);
  check_constraints(estate, result, stored, CMD_INSERT);
  return writer.add_prepared() ? stored : nullptr;
}

bool take_row(const ModifyState& modify, TupleTableSlot* plan_slot) {
  bool is_null = false;
  const Datum tid =
      call([&] { return ExecGetJunkAttribute(plan_slot, modify.row_number, &is_null); });
  return modify.changer->take(
      is_null ? -1 : row_number_of(*reinterpret_cast<ItemPointer>(DatumGetPointer(tid))));
}

TupleTableSlot* update_row(EState* estate, ResultRelInfo* result, TupleTableSlot* slot,
                           TupleTableSlot* plan_slot) {
  const ModifyState& modify = state_of(estate, result);
  if (!take_row(modify, plan_slot)) {
    return nullptr;
  }
  TupleTableSlot* stored =
      modify.changer->prepare_update(slot, modify.assigned, modify.exact_validity);
  check_constraints(estate, result, stored, CMD_UPDATE);
  modify.changer->update_prepared();
  return stored;
}

TupleTableSlot* delete_row(EState* estate, ResultRelInfo* result, TupleTableSlot* slot,
                           TupleTableSlot* plan_slot) {
  const ModifyState& modify = state_of(estate, result);
  if (!take_row(modify, plan_slot)) {
    return nullptr;
  }
  modify.changer->erase();
  return modify.returns_rows ? modify.changer->old_tuple(modify.exact_validity) : slot;
}

void end_modify(EState* estate, ResultRelInfo* result) {
  const ModifyState& modify = state_of(estate, result);
  for (PendingStatement* statement :
       std::array<PendingStatement*, 2>{modify.changer, modify.writer}) {
    if (statement != nullptr) {
      statement->finish();
    }
  }
}

void truncate_tables(List* relations, DropBehavior /*behavior*/, bool /*restart_sequences*/) {
  for (Relation relation : pointers_in<RelationData>(relations)) {
    const std::shared_ptr<Table> table = open_table(relation);
    refuse_if_subscribed(*table);
    truncate_backing(table->backing);
  }
}

}  // namespace

void set_modify_callbacks(FdwRoutine& routine) {
  routine.AddForeignUpdateTargets = add_row_number;
  routine.BeginForeignModify = Shim<begin_modify>::run;
  routine.BeginForeignInsert = Shim<begin_insert>::run;
  routine.ExecForeignInsert = Shim<insert_row>::run;
  routine.ExecForeignUpdate = Shim<update_row>::run;
  routine.ExecForeignDelete = Shim<delete_row>::run;
  routine.EndForeignModify = Shim<end_modify>::run;
  routine.EndForeignInsert = Shim<end_modify>::run;
  routine.ExecForeignTruncate = Shim<truncate_tables>::run;
}

}  // namespace asof::pg
