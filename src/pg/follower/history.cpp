#include "pg/follower/history.h"

#include "pg/commits/commit_index.h"
#include "pg/expose/smart_comments.h"
#include "pg/follower/copier.h"
#include "pg/follower/preflight.h"
#include "pg/follower/table_upkeep.h"
#include "pg/functions/result_rows.h"
#include "pg/rows/ddl.h"
#include "pg/rows/memory.h"
#include "pg/schema/catalog.h"
#include "pg/schema/definition.h"

extern "C" {
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "pgstat.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

constexpr size_t kCommitsPerWrite = 256;
constexpr int kLsnColumn = commits::kColumnCount;
constexpr int kXidColumn = commits::kColumnCount + 1;

RangeVar* commits_name(const std::string& job) {
  return call([&] { return makeRangeVar(pstrdup(job.c_str()), pstrdup(kCommitsTable), -1); });
}

// Big-endian, as int8send() gives it, so that new ids go to the end of the index.
Datum commit_id(int64_t checkpoint) { return id_datum(bytes_of(__builtin_bswap64(checkpoint))); }

Datum parents_of(int64_t checkpoint) {
  Datum parent = commit_id(checkpoint - 1);
  return call([&] {
    return PointerGetDatum(
        construct_array(&parent, checkpoint > 0, BYTEAOID, -1, false, TYPALIGN_INT));
  });
}

Oid find_commit_index(const std::string& job) {
  const Oid relid = find_relation(commits_name(job));
  if (kind_of(relid) != &commit_index_kind() ||
      call([&] { return get_atttype(relid, kLsnColumn + 1); }) != PG_LSNOID ||
      call([&] { return get_atttype(relid, kXidColumn + 1); }) != INT8OID) {
    throw SqlError(ERRCODE_UNDEFINED_TABLE,
                   "the job's commit index " + pg::quoted(job + "." + kCommitsTable) + " is gone")
        .hint("If it or its schema was renamed, rename it back. Otherwise call asof.unfollow.");
  }
  require_trusted_owner(relid);
  return relid;
}

}  // namespace

void create_job_schema(const std::string& job) {
  if (!OidIsValid(call([&] { return get_namespace_oid(job.c_str(), true); }))) {
    run_sql("CREATE SCHEMA " + sql_name(job));
  }
  require_trusted_schema(job);
  if (OidIsValid(find_relation(commits_name(job)))) {
    throw SqlError(ERRCODE_DUPLICATE_TABLE,
                   "relation " + pg::quoted(job + "." + kCommitsTable) + " already exists")
        .hint("Choose another job id, or rename or drop the schema of the earlier job.");
  }
  Options options;
  options.set(option::kWrittenBy, "job " + pg::quoted(job));
  tag_table(create_row_table(commit_index_kind(), commits_name(job),
                             {{"lsn", PG_LSNOID}, {"xid", INT8OID}}, options),
            "id");
}

void release_job_schema(const std::string& job, const std::vector<FollowedTable>& tables) {
  for (const FollowedTable& table : tables) {
    if (is_history_table(table.history)) {
      release_history_table(table.history);
    }
  }
  const Oid commits = find_relation(commits_name(job));
  if (kind_of(commits) != nullptr && Options::of_table(commits).has(option::kWrittenBy)) {
    run_sql("ALTER FOREIGN TABLE " + sql_name_of(commits) + " OPTIONS (DROP " +
            std::string(option::kWrittenBy) + ")");
  }
}

// The caller's memory context stays current, since its objects outlive the transaction.
void begin_transaction() {
  const InContext context(CurrentMemoryContext);
  call([] {
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
  });
}

void commit_transaction() {
  const InContext context(CurrentMemoryContext);
  call([] {
    MemoryContextSwitchTo(TopTransactionContext);
    PopActiveSnapshot();
    CommitTransactionCommand();
    pgstat_report_stat(false);
  });
}

History::History(const std::string& job_id) {
  begin_transaction();
  with_jobs([&](JobTable& jobs) {
    job_ = stored_job_ = jobs.get(job_id);
    const Text conninfo = jobs.connection_string(job_id);
    if (!conninfo) {
      throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "the job has no connection string of its own, since its database is a copy")
          .hint(
              "Make sure that the original no longer follows. Then call asof.resume, with a "
              "connection string if the copy came from a dump or a template.");
    }
    login_ = login_for(*conninfo);
    std::ranges::move(jobs.followed_tables(job_id), std::back_inserter(tables_));
  });
  commit_transaction();
  for (FollowedTable& table : tables_) {
    if (table.published) {
      published_[table.shape.oid] = &table;
    }
  }
}

FollowedTable* History::find(uint32_t source_oid) {
  const auto found = published_.find(source_oid);
  return found != published_.end() ? found->second : nullptr;
}

void History::close_writer(const FollowedTable& table) {
  begin();
  if (const auto found = writers_.find(&table); found != writers_.end()) {
    found->second.close();
    writers_.erase(found);
  }
}

void History::note_change(FollowedTable& table) {
  begin();
  changed_.insert(&table);
  std::erase_if(published_, [&](const auto& entry) { return entry.second == &table; });
  if (table.published) {
    published_[table.shape.oid] = &table;
  }
}

void History::forget(FollowedTable& table) {
  close_writer(table);
  table.published = false;
  note_change(table);
  changed_.erase(&table);
  with_jobs([&](JobTable& jobs) { jobs.forget_followed_table(table.history); });
  tables_.remove_if([forgotten = &table](const FollowedTable& one) { return &one == forgotten; });
}

void History::begin() {
  if (!open_) {
    begin_transaction();
    open_ = true;
  }
}

RowWriter& History::writer(const FollowedTable& table) {
  begin();
  return writers_.try_emplace(&table, table).first->second;
}

void History::end_checkpoint(Commit commit) {
  begin();
  // Clocks are read before commits take their turn, but a later checkpoint must never seem older.
  commit.time = std::max(commit.time, job_.checkpoint_time.value_or(commit.time));
  job_.checkpoint_time = commit.time;
  commits_.push_back({std::move(commit), checkpoint(), std::exchange(operations_, 0)});
  job_.checkpoint = checkpoint();
  if (commits_.size() == kCommitsPerWrite) {
    write_commits();
  }
}

void History::write_commits() {
  if (commits_.empty()) {
    return;
  }
  in_scratch_context([&] {
    RowTable index(find_commit_index(job_.id), commit_index_kind(), ACL_INSERT, RowExclusiveLock);
    std::vector<TableRow> rows;
    for (const auto& [commit, checkpoint, operations] : commits_) {
      TableRow& row = rows.emplace_back(new_commit(index));
      row.set(commits::kId, commit_id(checkpoint));
      row.set(commits::kParents, parents_of(checkpoint));
      row.set(commits::kCommittedAt, commit.time);
      row.set(commits::kCheckpoint, checkpoint);
      row.set(commits::kOperations, operations);
      row.set(commits::kRawBytes, commit.raw_bytes);
      row.set(commits::kLabel,
              commit.label ? std::optional(text_datum(*commit.label)) : std::nullopt);
      row.set(commits::kActor,
              commit.actor ? std::optional(text_datum(*commit.actor)) : std::nullopt);
      row.set(kLsnColumn, commit.lsn);
      row.set(kXidColumn, commit.xid);
    }
    record_new_commits(index, rows);
    index.close();
  });
  commits_.clear();
}

void History::commit() {
  if (!open_ && job_ == stored_job_) {
    return;
  }
  begin();
  for (auto& [table, writer] : writers_) {
    writer.close();
  }
  writers_.clear();
  write_commits();
  in_scratch_context([&] {
    with_jobs([&](JobTable& jobs) {
      // A restore may have put another job in this one's place, which these positions do not fit.
      if (!jobs.connection_string(job_.id)) {
        throw StartOver();
      }
      for (const FollowedTable* table : std::exchange(changed_, {})) {
        jobs.save_followed_table(job_.id, *table);
      }
      jobs.update(job_.id, [&](Job& job) {
        // The one column that UPDATE may have changed meanwhile.
        if (job_.slot_owned == stored_job_.slot_owned) {
          job_.slot_owned = job.slot_owned;
        }
        job = job_;
      });
    });
  });
  commit_transaction();
  open_ = false;
  stored_job_ = job_;
}

}  // namespace asof::pg
