// INSERT, COPY, UPDATE, DELETE, TRUNCATE and FOR UPDATE on row tables, as on a plain table.
#include "pg/rows/callbacks.h"
#include "pg/rows/memory.h"
#include "pg/rows/row_table.h"
#include "pg/schema/backing.h"

extern "C" {
#include "access/sysattr.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

constexpr const char* kPlaceColumn = "ctid";

TableRow row_in(TupleTableSlot* slot) { return {slot->tts_values, slot->tts_isnull}; }

void fill(TupleTableSlot* slot, const TableRow& row) {
  call([&] {
    ExecClearTuple(slot);
    std::copy_n(row.values(), slot->tts_tupleDescriptor->natts, slot->tts_values);
    std::copy_n(row.nulls(), slot->tts_tupleDescriptor->natts, slot->tts_isnull);
    ExecStoreVirtualTuple(slot);
  });
}

void compute_columns(RowTable& table, TableRow row) {
  const std::vector<AttrNumber>& attnums = table.rows().layout().attnums;
  for (int i = 0; i < std::ssize(attnums); ++i) {
    if (attnums[i] == InvalidAttrNumber) {
      row.set(i, std::nullopt);
    }
  }
  table.kind().compute(row);
}

void fill_with_stored(TupleTableSlot* slot, RowTable& table, const StoredRow& row) {
  fill(slot, row);
  compute_columns(table, row_in(slot));
  call([&] { ExecMaterializeSlot(slot); });
  slot->tts_tid = row.place;
}

SqlError refusal(const RowTable& table, const char* action) {
  return SqlError(ERRCODE_WRONG_OBJECT_TYPE,
                  std::string("cannot ") + action + " " + table.quoted_name())
      .table(table.relid());
}

void check_command(const RowTable& table, CmdType command) {
  const char* action = command == CMD_INSERT   ? "insert into"
                       : command == CMD_UPDATE ? "update"
                                               : "delete from";
  const KindDescription& kind = table.kind().description;
  if (std::ranges::count(kind.commands, command) == 0) {
    throw refusal(table, action).hint(kind.hint);
  }
  if (command != CMD_DELETE && table.options().has(option::kWrittenBy)) {
    throw refusal(table, action)
        .detail("Only " + table.options().get(option::kWrittenBy) + " writes to it.")
        .hint("Stop that writer first, or write to another table.");
  }
}

// COPY leaves its executor state without one.
Snapshot snapshot_of(const EState* estate) {
  return estate->es_snapshot != nullptr ? estate->es_snapshot : GetActiveSnapshot();
}

class Modification {
 public:
  Modification(ModifyTableState* state, ResultRelInfo* result, CmdType command)
      : state_(state),
        estate_(state->ps.state),
        result_(result),
        table_(result->ri_RelationDesc, snapshot_of(estate_), estate_->es_query_cxt) {
    check_command(table_, command);
    const ModifyTable* plan = castNode(ModifyTable, state->ps.plan);  // none for COPY
    do_nothing_ = plan != nullptr && plan->onConflictAction == ONCONFLICT_NOTHING;
    call([&] {
      output_ =
          ExecInitExtraTupleSlot(estate_, RelationGetDescr(table_.relation()), &TTSOpsVirtual);
      row_context_ =
          AllocSetContextCreate(estate_->es_query_cxt, "asof row", ALLOCSET_DEFAULT_SIZES);
      if (command != CMD_INSERT) {
        place_column_ = ExecFindJunkAttributeInTlist(outerPlan(plan)->targetlist, kPlaceColumn);
      }
    });
  }

  void close() { table_.close(); }

  TupleTableSlot* insert(TupleTableSlot* slot) {
    const InContext context(fresh_row_context());
    const TableRow row = take_checked(slot);
    if (!table_.kind().insert(table_, row, do_nothing_)) {
      return nullptr;
    }
    compute_columns(table_, row);
    return output_;
  }

  TupleTableSlot* update(TupleTableSlot* slot, TupleTableSlot* planned) {
    const InContext context(fresh_row_context());
    const std::optional<StoredRow> old = lock_target(planned, LockTupleNoKeyExclusive);
    if (!old) {
      return nullptr;
    }
    if (rechecked_ != nullptr) {
      fill_with_stored(result_->ri_oldTupleSlot, table_, *old);
      slot = call(
          [&] { return ExecGetUpdateNewTuple(result_, rechecked_, result_->ri_oldTupleSlot); });
    }
    const TableRow row = take_checked(slot);
    table_.kind().before_update(table_, *old, row);
    note_command();
    table_.rows().update(old->place, row);
    compute_columns(table_, row);
    return output_;
  }

  TupleTableSlot* remove(TupleTableSlot* planned) {
    const InContext context(fresh_row_context());
    const std::optional<StoredRow> old = lock_target(planned, LockTupleExclusive);
    if (!old) {
      return nullptr;
    }
    table_.kind().before_delete(table_, *old);
    if (note_command()) {
      table_.kind().note_removal(table_);
    }
    table_.rows().remove(old->place);
    fill(output_, *old);
    compute_columns(table_, row_in(output_));
    return output_;
  }

 private:
  MemoryContext fresh_row_context() {
    call([&] { MemoryContextReset(row_context_); });
    return row_context_;
  }

  // PostgreSQL leaves a foreign table's constraints to its server.
  TableRow take_checked(TupleTableSlot* slot) {
    call([&] {
      slot_getallattrs(slot);
      if (table_.relation()->rd_att->constr != nullptr) {
        ExecConstraints(result_, slot, estate_);
      }
    });
    fill(output_, row_in(slot));
    return row_in(output_);
  }

  // Whether this is the statement's first write under the present command id.
  bool note_command() {
    const CommandId command = call([] { return GetCurrentCommandId(true); });
    const bool is_new = commands_.empty() || commands_.back() != command;
    if (is_new) {
      commands_.push_back(command);
    }
    return is_new;
  }

  // The newest version of the planned row, unless it is gone or no longer meets the conditions.
  std::optional<StoredRow> lock_target(TupleTableSlot* planned, LockTupleMode mode) {
    bool null = false;
    const Datum place = call([&] { return ExecGetJunkAttribute(planned, place_column_, &null); });
    const RowLock taken = table_.rows().lock(*reinterpret_cast<ItemPointer>(DatumGetPointer(place)),
                                             table_.snapshot(), mode);
    if (taken.result == TM_SelfModified &&
        !std::ranges::binary_search(commands_, taken.failure.cmax)) {
      throw SqlError(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION,
                     "a row of " + table_.quoted_name() +
                         " was already changed by an operation that this command triggered")
          .hint("Make the two changes in separate statements.");
    }
    rechecked_ = nullptr;
    if (taken.result != TM_Ok || (taken.failure.traversed && !recheck(taken.row))) {
      return std::nullopt;
    }
    return taken.row;
  }

  // Runs the plan again for a row that another transaction has updated since the scan.
  bool recheck(const StoredRow& newest) {
    const TupleConstr* constraints = table_.relation()->rd_att->constr;
    if (result_->ri_TrigDesc != nullptr ||
        (constraints != nullptr && constraints->has_generated_stored)) {
      throw SqlError(ERRCODE_T_R_SERIALIZATION_FAILURE,
                     "could not serialize access due to concurrent update")
          .detail("The table's triggers and generated columns have been given the older row.")
          .hint("Retry the transaction, or lock the row first with SELECT ... FOR UPDATE.");
    }
    EPQState* recheck = &state_->mt_epqstate;
    const Index target = result_->ri_RangeTableIndex;
    TupleTableSlot* input =
        call([&] { return EvalPlanQualSlot(recheck, table_.relation(), target); });
    fill_with_stored(input, table_, newest);
    const InContext context(estate_->es_query_cxt);
    rechecked_ = call([&] { return EvalPlanQual(recheck, table_.relation(), target, input); });
    return !TupIsNull(rechecked_);
  }

  ModifyTableState* state_;
  EState* estate_;
  ResultRelInfo* result_;
  RowTable table_;
  bool do_nothing_ = false;
  AttrNumber place_column_ = InvalidAttrNumber;
  MemoryContext row_context_ = nullptr;
  TupleTableSlot* output_ = nullptr;
  TupleTableSlot* rechecked_ = nullptr;
  std::vector<CommandId> commands_;
};

Modification& state_of(ResultRelInfo* result) {
  return *static_cast<Modification*>(result->ri_FdwState);
}

void begin_insert(ModifyTableState* state, ResultRelInfo* result) {
  result->ri_FdwState =
      make_in<Modification>(state->ps.state->es_query_cxt, state, result, CMD_INSERT);
}

void begin_modify(ModifyTableState* state, ResultRelInfo* result, List* /*fdw_private*/,
                  int /*subplan*/, int /*flags*/) {
  result->ri_FdwState =
      make_in<Modification>(state->ps.state->es_query_cxt, state, result, state->operation);
}

TupleTableSlot* insert_row(EState* /*estate*/, ResultRelInfo* result, TupleTableSlot* slot,
                           TupleTableSlot* /*planned*/) {
  return state_of(result).insert(slot);
}

TupleTableSlot* update_row(EState* /*estate*/, ResultRelInfo* result, TupleTableSlot* slot,
                           TupleTableSlot* planned) {
  return state_of(result).update(slot, planned);
}

TupleTableSlot* delete_row(EState* /*estate*/, ResultRelInfo* result, TupleTableSlot* /*slot*/,
                           TupleTableSlot* planned) {
  return state_of(result).remove(planned);
}

void end_modify(EState* /*estate*/, ResultRelInfo* result) { state_of(result).close(); }

// It is C.
void add_update_targets(PlannerInfo* root, Index index, RangeTblEntry* /*entry*/,
                        Relation /*table*/) {
  Var* place =
      makeVar(static_cast<int>(index), SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0);
  add_row_identity_var(root, place, index, kPlaceColumn);
}

RowMarkType row_mark_type(RangeTblEntry* /*entry*/, LockClauseStrength strength) {
  switch (strength) {
    case LCS_FORKEYSHARE:
    case LCS_FORSHARE:
      return ROW_MARK_SHARE;
    case LCS_FORNOKEYUPDATE:
    case LCS_FORUPDATE:
      return ROW_MARK_EXCLUSIVE;
    default:
      return ROW_MARK_COPY;
  }
}

void lock_row(EState* estate, ExecRowMark* mark, Datum place, TupleTableSlot* slot, bool* updated) {
  in_scratch_context([&] {
    RowTable table(mark->relation, estate->es_snapshot, CurrentMemoryContext);
    const RowLock taken = table.rows().lock(
        *reinterpret_cast<ItemPointer>(DatumGetPointer(place)), table.snapshot(),
        mark->markType == ROW_MARK_SHARE ? LockTupleShare : LockTupleExclusive, mark->waitPolicy);
    if (taken.result == TM_Ok) {
      fill_with_stored(slot, table, taken.row);
      *updated = taken.failure.traversed;
    } else {
      call([&] { ExecClearTuple(slot); });
    }
    table.close();
  });
}

void truncate_table(List* tables, DropBehavior /*behavior*/, bool /*restart_sequences*/) {
  auto* relation = static_cast<Relation>(linitial(tables));
  const std::shared_ptr<const RowLayout> layout = layout_of(relation);
  if (!layout->kind->description.can_truncate) {
    throw SqlError(ERRCODE_WRONG_OBJECT_TYPE,
                   "cannot truncate " + pg::quoted(RelationGetRelationName(relation)))
        .hint(layout->kind->description.hint);
  }
  std::vector<Oid> heaps;
  std::ranges::transform(layout->heaps, std::back_inserter(heaps), &HeapLayout::heap);
  truncate_heaps(heaps);
  RowTable table(RelationGetRelid(relation), *layout->kind, ACL_NO_RIGHTS, RowExclusiveLock);
  table.kind().note_removal(table);
  table.close();
}

}  // namespace

void set_row_modify_callbacks(FdwRoutine& routine) {
  routine.AddForeignUpdateTargets = add_update_targets;
  routine.BeginForeignModify = Shim<begin_modify>::run;
  routine.BeginForeignInsert = Shim<begin_insert>::run;
  routine.ExecForeignInsert = Shim<insert_row>::run;
  routine.ExecForeignUpdate = Shim<update_row>::run;
  routine.ExecForeignDelete = Shim<delete_row>::run;
  routine.EndForeignModify = Shim<end_modify>::run;
  routine.EndForeignInsert = Shim<end_modify>::run;
  routine.ExecForeignTruncate = Shim<truncate_table>::run;
  routine.GetForeignRowMarkType = row_mark_type;
  routine.RefetchForeignRow = Shim<lock_row>::run;
}

}  // namespace asof::pg
