// asof.prune and asof.rewind.
#include "core/history/summary.h"
#include "pg/functions/access.h"
#include "pg/functions/arguments.h"
#include "pg/storage/change_record.h"
#include "pg/storage/horizon.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/pending_statement.h"
#include "pg/storage/retention.h"

extern "C" {
#include "storage/lmgr.h"
#include "tcop/utility.h"
}

namespace asof::pg {
namespace {

void rewind(Table& table, HeapPageStore& store, int64_t checkpoint) {
  // No earlier write may appear afterwards.
  call([&] { LockRelationOid(table.relid, ShareRowExclusiveLock); });
  // A statement of this transaction may be under way, with rows that must come before the rewind.
  PendingStatement::flush_all(table.relid, InvalidCommandId);
  const std::shared_ptr<const LogState> log = read_present(table);
  constexpr const char* kHint =
      "Rewind to a later checkpoint, or TRUNCATE the table and load it again.";
  if (checkpoint < log->trimming.horizon) {
    throw below_horizon(table, log->trimming.horizon, checkpoint).hint(kHint);
  }
  if (const std::optional<int64_t> restored = find_restored_after(log->view, store, checkpoint)) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "cannot rewind past the restored row at checkpoint " +
                       table.definition.checkpoint.text(*restored))
        .detail("The row stands for history that the table does not have.")
        .hint(kHint)
        .table(table.relid);
  }
  publish_change(table, store, log->view, {{.rewinds = 1}, checkpoint, {}});
}

void trim(FunctionCallInfo fcinfo, const char* name, const char* hint_for_null,
          void (*work)(Table&, HeapPageStore&, int64_t)) {
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
    throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED, std::string(name) + " does not take NULL")
        .hint(hint_for_null);
  }
  call([&] { PreventCommandIfReadOnly(psprintf("%s()", name)); });
  Relation relation = open_history_table(PG_GETARG_OID(0), Access::kErase);
  const TableContext context(RelationGetRelid(relation));
  const std::shared_ptr<Table> table = open_table(relation);
  HeapPageStore store(*table, RowExclusiveLock);
  work(*table, store,
       CheckpointReader(relation, table->definition).read(argument(fcinfo, 1)).value());
  store.close();
  close_history_table(relation);
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_prune) {
  asof::pg::trim(fcinfo, "asof.prune", "Pass the table and the first checkpoint to keep readable.",
                 asof::pg::prune);
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_rewind) {
  asof::pg::trim(fcinfo, "asof.rewind",
                 "Pass the table and the last checkpoint to keep. TRUNCATE removes every row.",
                 asof::pg::rewind);
  PG_RETURN_VOID();
}
