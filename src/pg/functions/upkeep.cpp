// asof.compact and asof.verify.
#include "core/segment/verify.h"
#include "pg/functions/access.h"
#include "pg/functions/result_rows.h"
#include "pg/storage/merger.h"

extern "C" {
#include "tcop/utility.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

void compact(Relation relation) {
  const TableContext context(RelationGetRelid(relation));
  const std::shared_ptr<Table> table = open_table(relation);
  HeapPageStore store(*table, RowExclusiveLock);
  Merger(*table, store).compact();
  store.close();
}

void verify(Relation relation, ResultRows& result) {
  // A copy, so that nothing is taken on trust from what was read before.
  Table table = *open_table(relation);
  table.last_read = nullptr;
  std::shared_ptr<const LogState> log;
  try {
    log = read_log(table, GetActiveSnapshot(), LogPurpose::kPeek);
  } catch (const Error& error) {
    result.add({std::nullopt, text_datum(error.what())});
    return;
  }
  HeapPageStore store(table, AccessShareLock);
  store.read_strictly(GetActiveSnapshot());
  for (const View::Member& member : log->view) {
    const Descriptor& segment = member.segment->descriptor();
    for (const std::string& problem : verify_segment(segment, store)) {
      result.add({Int64GetDatum(segment.number()), text_datum(problem)});
    }
  }
  store.close();
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_compact) {
  asof::pg::call([] { PreventCommandIfReadOnly("asof.compact()"); });
  Relation table = asof::pg::open_history_table(PG_GETARG_OID(0), asof::pg::Access::kOwn);
  asof::pg::compact(table);
  asof::pg::close_history_table(table);
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_verify) {
  asof::pg::ResultRows result(fcinfo);
  Relation table = asof::pg::open_history_table(PG_GETARG_OID(0), asof::pg::Access::kRead);
  asof::pg::verify(table, result);
  asof::pg::close_history_table(table);
  return 0;
}
