#include "pg/fdw/change_target.h"

#include "pg/fdw/named_columns.h"
#include "pg/schema/lists.h"
#include "pg/versions/planner.h"

namespace asof::pg {

bool is_change_target(const PlannerInfo* root, const RelOptInfo* rel) {
  const CmdType command = root->parse->commandType;
  return (command == CMD_UPDATE || command == CMD_DELETE) &&
         bms_is_member(static_cast<int>(rel->relid), root->all_result_relids);
}

bool executor_needs_whole_row(Relation table) {
  const TriggerDesc* triggers = table->trigdesc;
  const TupleConstr* constraints = RelationGetDescr(table)->constr;
  return (constraints != nullptr && constraints->has_generated_stored) ||
         (triggers != nullptr &&
          (triggers->trig_update_before_row || triggers->trig_update_after_row ||
           triggers->trig_delete_before_row || triggers->trig_delete_after_row));
}

Bitmapset* columns_for_change(PlannerInfo* root, const RelOptInfo* rel, Relation table,
                              Bitmapset* columns) {
  const Query& query = *root->parse;
  Bitmapset* named = add_columns_of(query.jointree, query.resultRelation, nullptr);
  for (const TargetEntry* target : pointers_in<TargetEntry>(query.targetList)) {
    const bool identifies_row = target->resjunk && IsA(target->expr, Var);
    named = identifies_row ? named : add_columns_of(target->expr, query.resultRelation, named);
  }
  if (bms_is_member(column_bit(SelfItemPointerAttributeNumber), named)) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED,
                   "history table " + quoted(RelationGetRelationName(table)) + " has no ctid")
        .hint("Name its rows by key, checkpoint and version.")
        .table(RelationGetRelid(table));
  }
  const bool returns_old = kHasReturningOld && query.returningList != NIL;
  if (executor_needs_whole_row(table) || has_column(named, InvalidAttrNumber) || returns_old ||
      rel->lateral_referencers != nullptr) {
    return columns;
  }
  return bms_del_member(columns, column_bit(InvalidAttrNumber));
}

}  // namespace asof::pg
