// The functions behind asof.tables and asof.segments. They give no row for a table that has been
// dropped since the view listed it, or that cannot be opened.
#include "core/history/repeats.h"
#include "core/history/rewind.h"
#include "pg/functions/access.h"
#include "pg/functions/result_rows.h"
#include "pg/storage/table_reader.h"
#include "pg/workers/requests.h"

extern "C" {
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// Anyone's table without roles or storage would otherwise break the views for all tables.
bool can_open(Relation relation) {
  try {
    open_table(relation);
    return true;
  } catch (const SqlError&) {
    return false;
  }
}

template <class Body>
void inspect(Oid relid, Body body) {
  Relation relation = try_open_history_table(relid, Access::kRead);
  if (relation == nullptr) {
    return;
  }
  if (can_open(relation)) {
    const TableContext context(relid);
    TableReader reader(relation, GetActiveSnapshot());
    body(reader);
    reader.close();
  }
  close_history_table(relation);
}

Datum checkpoint_text(const TableReader& reader, int64_t checkpoint) {
  const ScalarCodec& codec = reader.definition().checkpoint;
  return text_datum(text_of(codec.decode(checkpoint), codec.type()));
}

void add_summary(TableReader& reader, ResultRows& result) {
  const Table& table = reader.table();
  std::optional<Datum> first;
  std::optional<Datum> last;
  if (const std::optional<int64_t> found = find_last_checkpoint(reader.view(), reader.store())) {
    first = checkpoint_text(reader, reader.view().window().checkpoints.min);
    last = checkpoint_text(reader, *found);
  }
  const bool due = reader.log().is_merge_due();
  if (due) {
    request_merge(table.relid);
  }
  result.add({first, last, std::nullopt, Int64GetDatum(reader.log().rewinds),
              Int64GetDatum(reader.view().size()), Int64GetDatum(reader.view().bytes()),
              Int64GetDatum(disk_bytes(table.backing)),
              BoolGetDatum(due || is_merge_requested(table.relid))});
}

void add_segments(const TableReader& reader, ResultRows& result) {
  for (const View::Member& member : reader.view()) {
    const Descriptor& segment = member.segment->descriptor();
    result.add({Int64GetDatum(segment.number()), Int64GetDatum(segment.first_write),
                Int64GetDatum(segment.last_write), Int64GetDatum(segment.rows),
                Int64GetDatum(segment.keys),
                checkpoint_text(reader, segment.window.checkpoints.min),
                checkpoint_text(reader, segment.window.checkpoints.max),
                Int64GetDatum(segment.blocks), Int64GetDatum(segment.bytes())});
  }
}

}  // namespace
}  // namespace asof::pg

using asof::pg::TableReader;

ASOF_SQL_FUNCTION(asof_table_summary) {
  asof::pg::ResultRows result(fcinfo);
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { asof::pg::add_summary(reader, result); });
  return 0;
}

ASOF_SQL_FUNCTION(asof_table_segments) {
  asof::pg::ResultRows result(fcinfo);
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { asof::pg::add_segments(reader, result); });
  return 0;
}

ASOF_SQL_FUNCTION(asof_row_count) {
  std::optional<int64_t> rows;
  asof::pg::inspect(PG_GETARG_OID(0), [&](TableReader& reader) {
    rows = asof::count_rows(reader.view(), reader.store());
  });
  fcinfo->isnull = !rows;
  PG_RETURN_INT64(rows.value_or(0));
}
