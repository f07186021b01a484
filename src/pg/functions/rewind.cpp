// asof.rewind.
#include "core/history/rewind.h"

#include "pg/functions/access.h"
#include "pg/functions/arguments.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/log_writer.h"
#include "pg/storage/transaction.h"
#include "pg/storage/writer.h"

extern "C" {
#include "access/xact.h"
#include "tcop/utility.h"
}

namespace asof::pg {
namespace {

void refuse_if_restored_after(Table& table, int64_t checkpoint) {
  const std::shared_ptr<const LogState> log =
      read_log(table, present_snapshot(), LogPurpose::kPeek);
  HeapPageStore store(table, AccessShareLock);
  const std::optional<int64_t> restored = find_restored_after(log->view, store, checkpoint);
  store.close();
  if (restored) {
    const ScalarCodec& codec = table.definition.checkpoint;
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "cannot rewind past the restored row at checkpoint " +
                       text_of(codec.decode(*restored), codec.type()))
        .detail("The row stands for history that the table does not have.")
        .hint("Rewind to a later checkpoint, or TRUNCATE the table and load it again.")
        .table(table.relid);
  }
}

void rewind(Relation relation, TypedValue argument) {
  const TableContext context(RelationGetRelid(relation));
  const std::shared_ptr<Table> table = open_table(relation);
  const int64_t checkpoint = CheckpointReader(relation, table->definition).read(argument).value();
  // A statement of this transaction may be under way, with rows that must come before the rewind.
  Writer::flush_all(table->relid, InvalidCommandId);
  refuse_if_restored_after(*table, checkpoint);

  LogWriter writer(*table);
  writer.prepare();
  const TableLock lock = TableLock::sequence(table->relid);
  lock.acquire();
  writer.add_rewind(checkpoint);
  lock.release();
  writer.close();
  Writer::forget_logs(table->relid);
  note_rewind(table->relid);
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_rewind) {
  using asof::pg::call;
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
    throw asof::pg::SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED, "asof.rewind does not take NULL")
        .hint("Pass the table and the last checkpoint to keep. TRUNCATE removes every row.");
  }
  call([] { PreventCommandIfReadOnly("asof.rewind()"); });
  Relation table = asof::pg::open_history_table(PG_GETARG_OID(0), asof::pg::Access::kErase);
  asof::pg::rewind(table, asof::pg::argument(fcinfo, 1));
  asof::pg::close_history_table(table);
  PG_RETURN_VOID();
}
