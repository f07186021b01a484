// asof.archive, asof.restore, asof.reindex and asof.reclaim.
#include "core/archive/reclaim.h"
#include "pg/archive/archived_table.h"
#include "pg/archive/bucket_index.h"
#include "pg/archive/table_image.h"
#include "pg/functions/access.h"
#include "pg/schema/backing_names.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/pg_type_d.h"
#include "commands/progress.h"
#include "pgstat.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace asof::pg {
namespace {

using archive::ArchiveError;
using archive::Bucket;
using archive::Commit;

constexpr int kNoticeMilliseconds = 10000;

int64_t since_1970(TimestampTz time) {
  return time + (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
}

archive::Origin this_database() {
  return call([] {
    return archive::Origin{GetSystemIdentifier(), MyDatabaseId, GetWALInsertionTimeLine()};
  });
}

// Sends a notice now and then.
archive::Progress notices(const char* work) {
  return [work, last = GetCurrentTimestamp()](uint64_t done, uint64_t total) mutable {
    check_for_interrupts();
    const TimestampTz now = GetCurrentTimestamp();
    if (TimestampDifferenceExceeds(last, now, kNoticeMilliseconds)) {
      last = now;
      const double share = static_cast<double>(done) / static_cast<double>(std::max(total, 1UL));
      call([&] { ereport(NOTICE, errmsg("%s: %.1f%% done", work, 100 * share)); });
    }
  };
}

// The same for bytes, which pg_stat_progress_copy shows too until the procedure ends.
archive::Progress copying(const char* work, int direction) {
  pgstat_progress_start_command(PROGRESS_COMMAND_COPY, InvalidOid);
  pgstat_progress_update_param(PROGRESS_COPY_COMMAND, direction);
  return [notice = notices(work)](uint64_t done, uint64_t total) {
    pgstat_progress_update_param(PROGRESS_COPY_BYTES_TOTAL, static_cast<int64>(total));
    pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED, static_cast<int64>(done));
    notice(done, total);
  };
}

archive::Progress indexing() { return notices("indexing the archive"); }

std::string text_in(Datum value) {
  return call([&] { return TextDatumGetCString(value); });
}

std::vector<Datum> tables_in(NullableDatum array, Oid type) {
  Datum* elements = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  if (!array.isnull) {
    call([&] {
      deconstruct_array(DatumGetArrayTypeP(array.value), type, get_typlen(type), get_typbyval(type),
                        TYPALIGN_INT, &elements, &nulls, &count);
    });
  }
  if (count == 0 || std::find(nulls, nulls + count, true) != nulls + count) {
    throw SqlError(ERRCODE_INVALID_PARAMETER_VALUE, "the list of tables is empty or has a NULL")
        .hint("Name one or more history tables.");
  }
  return {elements, elements + count};
}

void archive_tables(const ArchiveServer& server, FunctionCallInfo fcinfo) {
  std::set<Oid> relids;  // sorted, so that two runs lock them in the same order
  for (const Datum table : tables_in(fcinfo->args[1], REGCLASSOID)) {
    relids.insert(DatumGetObjectId(table));
  }
  BucketIndex::lock(server);
  std::vector<Relation> relations;
  relations.reserve(relids.size());
  for (const Oid relid : relids) {
    relations.push_back(open_history_table(relid, Access::kRead));
  }
  BucketIndex index(server);

  // After the locks, since TRUNCATE and ALTER do not respect older snapshots.
  Snapshot snapshot = call([] { return RegisterSnapshot(GetTransactionSnapshot()); });
  archive::Contents contents;
  contents.origin = this_database();
  contents.taken_at = since_1970(GetCurrentTimestamp());
  contents.actor = call([] { return GetUserNameFromId(GetUserId(), false); });
  std::vector<TableExport> exports;
  std::vector<ArchivedTable> tables;
  for (Relation relation : relations) {
    const TableExport& image = exports.emplace_back(relation, snapshot);
    tables.push_back(describe_for_archive(relation));
    tables.back().manifest = image.manifest();
    contents.table_names.push_back(sql_name_of(RelationGetRelid(relation)));
    std::ranges::copy(image.segments(), std::back_inserter(contents.segments));
  }
  contents.tables = encode_archived_tables(tables);

  Bucket bucket(*server.store);
  const archive::Progress progress = copying("archiving", PROGRESS_COPY_COMMAND_TO);
  bucket.survey();
  const archive::Uploaded uploaded =
      archive::upload(bucket, index.known_commits(), contents, progress);
  std::ranges::for_each(exports, &TableExport::close);
  std::ranges::for_each(relations, close_history_table);
  call([&] { UnregisterSnapshot(snapshot); });
  index.update(bucket, indexing());
  index.mark_obsolete(uploaded.abandoned);
}

Commit commit_with_id(Bucket& bucket, Datum argument) {
  const bytea* bytes = call([&] { return DatumGetByteaPP(argument); });
  archive::CommitId id;
  const char* hint = "The table commits, in the schema with the server's name, lists the ids.";
  if (VARSIZE_ANY_EXHDR(bytes) != id.size()) {
    throw SqlError(ERRCODE_INVALID_PARAMETER_VALUE, "a commit's id has 32 bytes").hint(hint);
  }
  std::memcpy(id.data(), VARDATA_ANY(bytes), id.size());
  std::optional<Commit> commit = bucket.find_commit(id);
  if (!commit) {
    throw SqlError(ERRCODE_UNDEFINED_FILE, archive::missing_object(archive::commit_name(id)).what())
        .detail("It may have been reclaimed.")
        .hint(hint);
  }
  return std::move(*commit);
}

Commit newest_commit(Bucket& bucket, const ArchiveServer& server,
                     const archive::KnownCommits& known) {
  bucket.survey();
  std::optional<Commit> newest = bucket.newest_commit(known);
  // A run that was killed just before its last step leaves the same trace as a lost commit.
  if (const std::optional<Commit> sealed = bucket.unpublished_commit(newest)) {
    const std::string name = archive::commit_name(sealed->id);
    if (!newest || known.contains(sealed->id)) {
      throw archive::missing_object(name);
    }
    call([&] {
      ereport(WARNING, errmsg("the last run's commit, \"%s\", is not in the bucket", name.c_str()),
              errdetail("The commit before it is being restored."));
    });
  }
  if (!newest) {
    throw SqlError(ERRCODE_UNDEFINED_FILE, "archive " + pg::quoted(server.name) + " has no commit")
        .hint("Check the server's url.");
  }
  return std::move(*newest);
}

std::vector<ArchivedTable> chosen_tables(std::vector<ArchivedTable> all, NullableDatum names) {
  if (names.isnull) {
    return all;
  }
  std::set<std::string> wanted;
  for (const Datum name : tables_in(names, TEXTOID)) {
    wanted.insert(text_in(name));
  }
  std::set<std::string> unknown = wanted;
  std::vector<ArchivedTable> chosen;
  for (ArchivedTable& table : all) {
    const std::string qualified = sql_name(table.schema, table.name);
    if (wanted.contains(qualified) || wanted.contains(table.name)) {
      unknown.erase(qualified);
      unknown.erase(table.name);
      chosen.push_back(std::move(table));
    }
  }
  if (!unknown.empty()) {
    throw SqlError(ERRCODE_UNDEFINED_TABLE,
                   "the commit has no table " + pg::quoted(*unknown.begin()))
        .hint("A commit's label lists its tables.");
  }
  return chosen;
}

// All of them before any page is read, so that a missing type is found at once.
std::vector<Oid> create_tables(const std::vector<ArchivedTable>& tables, NullableDatum target) {
  std::vector<Oid> relids;
  std::set<std::string> names;
  for (const ArchivedTable& table : tables) {
    const std::string schema = target.isnull ? table.schema : NameStr(*DatumGetName(target.value));
    if (!names.insert(sql_name(schema, table.name)).second) {
      throw SqlError(ERRCODE_DUPLICATE_TABLE,
                     "the commit has several tables named " + pg::quoted(table.name))
          .hint("Choose one with the argument tables, or pass NULL to keep their own schemas.");
    }
    if (!OidIsValid(call([&] { return get_namespace_oid(schema.c_str(), true); }))) {
      run_sql("CREATE SCHEMA " + sql_name(schema));
    }
    relids.push_back(create_archived_table(table, schema));
  }
  return relids;
}

void restore_commit(Bucket& bucket, const Commit& commit, FunctionCallInfo fcinfo) {
  const std::vector<ArchivedTable> tables = chosen_tables(
      decode_archived_tables(archive::download_tables(bucket, commit)), fcinfo->args[3]);
  const std::vector<Oid> relids = create_tables(tables, fcinfo->args[1]);

  const archive::Progress progress = copying("restoring", PROGRESS_COPY_COMMAND_FROM);
  uint64_t done = 0;
  const auto download = [&](archive::SegmentKey key, const std::function<void(Bytes)>& add_page) {
    archive::download_segment(bucket, commit, key, [&](Bytes page) {
      progress(done += page.size(), commit.bytes_held);
      add_page(page);
    });
  };
  for (size_t i = 0; i < tables.size(); ++i) {
    Relation relation = open_history_table(relids[i], Access::kOwn);
    import_table(relation, tables[i].manifest, download);
    close_history_table(relation);
  }
}

void restore(const ArchiveServer& server, FunctionCallInfo fcinfo) {
  if (run_sql("SELECT has_schema_privilege($1, 'CREATE')", {kStorageSchema})[0][0] != "t") {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to restore history tables")
        .detail("The server trusts the values inside stored pages.")
        .hint("It takes a superuser, or CREATE on the schema asof_storage.");
  }
  BucketIndex index(server);
  Bucket bucket(*server.store);
  const Commit commit = PG_ARGISNULL(2) ? newest_commit(bucket, server, index.known_commits())
                                        : commit_with_id(bucket, PG_GETARG_DATUM(2));
  try {
    restore_commit(bucket, commit, fcinfo);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::kCorrupt) {
      throw;
    }
    throw archive::damaged_object(archive::object_name(commit.seal), error.what());
  }
  // Whoever has the lock is about to do this, and may take hours.
  if (BucketIndex::try_lock(server)) {
    bucket.survey();
    index.update(bucket, indexing());
  }
}

void reindex(const ArchiveServer& server, FunctionCallInfo /*fcinfo*/) {
  BucketIndex::lock(server);
  BucketIndex index(server);
  Bucket bucket(*server.store);
  bucket.survey();
  index.rebuild(bucket, indexing());
}

int64_t cutoff_for(NullableDatum keep) {
  const TimestampTz now = GetCurrentTimestamp();
  const TimestampTz cutoff = keep.isnull ? DT_NOEND : call([&] {
    return DatumGetTimestampTz(
        DirectFunctionCall2(timestamptz_mi_interval, TimestampTzGetDatum(now), keep.value));
  });
  if (cutoff > now) {
    throw SqlError(ERRCODE_INVALID_PARAMETER_VALUE, "the time to keep is NULL or negative")
        .hint("Pass interval '0' to keep only the newest commit.");
  }
  return since_1970(cutoff);
}

void reclaim(const ArchiveServer& server, FunctionCallInfo fcinfo) {
  const int64_t cutoff = cutoff_for(fcinfo->args[1]);
  call([&] {
    if (!has_privs_of_role(GetUserId(), server.owner)) {
      aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_SERVER, server.name.c_str());
    }
  });
  BucketIndex::lock(server);
  BucketIndex index(server);
  Bucket bucket(*server.store);
  bucket.survey();
  index.mark_obsolete(archive::reclaim(bucket, cutoff, notices("reclaiming")));
  // Recording another database's commits would let this one write after them.
  const archive::KnownCommits known = index.known_commits();
  if (archive::may_extend(bucket.newest_commit(known), this_database(), known)) {
    index.update(bucket, indexing());
  } else {
    index.forget_removed(bucket);
  }
}

Datum run_procedure(const char* name, void (*body)(const ArchiveServer&, FunctionCallInfo),
                    FunctionCallInfo fcinfo) {
  call([&] { PreventCommandIfReadOnly(name); });
  if (PG_ARGISNULL(0)) {
    throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED, std::string(name) + " needs a server")
        .hint("Pass the name of a foreign server that has the option url.");
  }
  try {
    body(open_archive_server(NameStr(*PG_GETARG_NAME(0))), fcinfo);
  } catch (const ArchiveError& error) {
    throw to_sql_error(error);
  }
  pgstat_progress_end_command();
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_archive) {
  return asof::pg::run_procedure("asof.archive", asof::pg::archive_tables, fcinfo);
}

ASOF_SQL_FUNCTION(asof_restore) {
  return asof::pg::run_procedure("asof.restore", asof::pg::restore, fcinfo);
}

ASOF_SQL_FUNCTION(asof_reindex) {
  return asof::pg::run_procedure("asof.reindex", asof::pg::reindex, fcinfo);
}

ASOF_SQL_FUNCTION(asof_reclaim) {
  return asof::pg::run_procedure("asof.reclaim", asof::pg::reclaim, fcinfo);
}
