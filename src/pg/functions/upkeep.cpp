// asof.compact and asof.verify.
#include "core/index/sidecar.h"
#include "core/segment/verify.h"
#include "pg/functions/access.h"
#include "pg/functions/result_rows.h"
#include "pg/index/table_index.h"
#include "pg/storage/merger.h"
#include "pg/storage/retention.h"
#include "pg/storage/subscription.h"

extern "C" {
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

void compact(Relation relation) {
  const TableContext context(RelationGetRelid(relation));
  const std::shared_ptr<Table> table = open_table(relation);
  refuse_if_subscribed(*table);
  HeapPageStore store(*table, RowExclusiveLock);
  const auto due = [&] { return due_horizon(*table, *read_present(*table)); };
  const auto try_to_keep_writers_out = [&] {
    return call([&] { return ConditionalLockRelationOid(table->relid, ShareRowExclusiveLock); });
  };
  // Folding deletions in may show that more is due. By then a writer may be waiting for this
  // transaction, so waiting for writers could deadlock; a worker prunes instead.
  std::optional<int64_t> horizon = due();
  do {
    if (horizon) {
      prune(*table, store, *horizon);
    }
    Merger(*table, store).compact();
    horizon = due();
  } while (horizon && try_to_keep_writers_out());
  store.close();
}

// Pages that the log does not account for are the only trace of a lost record.
void report_orphans(const Table& table, std::span<const Descriptor> segments, ResultRows& result) {
  BackingHeap blocks(table.backing.blocks, AccessShareLock);
  BackingScan scan(blocks, GetActiveSnapshot());
  scan.seek({0, kHighest});
  while (const std::optional<BackingRow> row = scan.next()) {
    const int64_t id = row->id;
    if (std::ranges::count(segments, id, &Descriptor::id) == 0) {
      result.add({Int64GetDatum(id),
                  text_datum("segment " + std::to_string(id) + " has pages but no log record")});
    }
    if (id == kHighest) {
      break;
    }
    scan.seek({id + 1, kHighest});
  }
  scan.end();
  blocks.close();
}

void verify_indexes(const Table& table, const View::Member& member, PageStore& store,
                    ResultRows& result) {
  for (const std::shared_ptr<const TableIndex>& index : table.definition.indexes) {
    for (const std::string& problem : verify_sidecars(member, *index, store)) {
      result.add({Int64GetDatum(member.descriptor().number()),
                  text_datum("index on " + index->name(table.relid) + ": " + problem)});
    }
  }
}

void verify(Relation relation, ResultRows& result) {
  // A copy, so that nothing is taken on trust from what was read before.
  Table table = *open_table(relation);
  table.last_read = nullptr;
  std::shared_ptr<const LogState> log;
  std::vector<Descriptor> stored;
  try {
    log = read_log(table, GetActiveSnapshot(), LogPurpose::kPeek);
    stored = log->stored_segments();
  } catch (const Error& error) {
    result.add({std::nullopt, text_datum(error.what())});
    return;
  }
  HeapPageStore store(table, AccessShareLock);
  store.read_strictly(GetActiveSnapshot());
  std::vector<std::shared_ptr<Segment>> segments;
  std::ranges::transform(log->view, std::back_inserter(segments), &View::Member::segment);
  std::ranges::copy(log->overlays, std::back_inserter(segments));
  for (const std::shared_ptr<Segment>& segment : segments) {
    for (const std::string& problem : verify_segment(segment->descriptor(), store)) {
      result.add({Int64GetDatum(segment->descriptor().number()), text_datum(problem)});
    }
  }
  for (const View::Member& member : log->view) {
    verify_indexes(table, member, store, result);
  }
  store.unpin_all();
  store.close();
  report_orphans(table, stored, result);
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
