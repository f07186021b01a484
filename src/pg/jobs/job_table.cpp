#include "pg/jobs/job_table.h"

#include <sys/stat.h>

#include "pg/commits/commit_index.h"
#include "pg/functions/result_rows.h"
#include "pg/jobs/activity.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_type_d.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace asof::pg {
namespace {

enum Column {
  kId,
  kState,
  kSystemId,
  kDbname,
  kSlot,
  kPublication,
  kSlotOwned,
  kConsistentPoint,
  kCommitLsn,
  kCommittedLsn,
  kAckedLsn,
  kLastXid,
  kLastCommitTime,
  kTransactions,
  kLastError,
  kOwner,
  kBuiltIn,
  kCopyPending,
  kCheckpoint,
  kCheckpointTime,
  kSourceDatabase,
  kPid,
  kLagBytes,
  kLagSeconds,
  kCopying,
  kCopiedRows,
  kExpectedRows,
};

enum Heap : size_t { kTables = 1, kLogins };
enum TableColumn { kHistory, kTableJob, kPublished, kShape };
enum LoginColumn { kLoginJob, kDatabase, kCluster, kConninfo };

KindDescription describe() {
  constexpr auto kRequired = KindColumn::kRequired;
  constexpr auto kComputed = KindColumn::kComputed;
  const KindHeap rows{"rows",
                      {{"job_id", TEXTOID, kRequired},
                       {"state", TEXTOID, kRequired},
                       {"source_system_id", TEXTOID, kRequired},
                       {"source_dbname", TEXTOID, kRequired},
                       {"slot", TEXTOID, kRequired},
                       {"publication", TEXTOID, kRequired},
                       {"slot_owned", BOOLOID, kRequired},
                       {"consistent_point", PG_LSNOID},
                       {"commit_lsn", PG_LSNOID, kRequired},
                       {"committed_lsn", PG_LSNOID, kRequired},
                       {"acked_lsn", PG_LSNOID, kRequired},
                       {"last_xid", INT8OID},
                       {"last_commit_ts", TIMESTAMPTZOID},
                       {"txns_applied", INT8OID, kRequired},
                       {"last_error", TEXTOID},
                       {"owner", REGROLEOID, kRequired},
                       {"built_in", BOOLOID, kRequired},
                       {"copy_pending", BOOLOID, kRequired},
                       {"checkpoint", INT8OID},
                       {"checkpoint_ts", TIMESTAMPTZOID},
                       {"source_dboid", OIDOID},
                       {"pid", INT4OID, kComputed},
                       {"lag_bytes", INT8OID, kComputed},
                       {"lag_seconds", FLOAT8OID, kComputed},
                       {"copying", TEXTOID, kComputed},
                       {"copied_rows", INT8OID, kComputed},
                       {"expected_rows", INT8OID, kComputed}},
                      {{{kId}}}};
  const KindHeap tables{"tables",
                        {{"history", REGCLASSOID, kRequired},
                         {"job_id", TEXTOID, kRequired},
                         {"published", BOOLOID, kRequired},
                         {"shape", BYTEAOID, kRequired}},
                        {{{kHistory}}}};
  const KindHeap logins{"logins",
                        {{"job_id", TEXTOID, kRequired},
                         {"database", OIDOID, kRequired},
                         {"cluster", TEXTOID, kRequired},
                         {"conninfo", TEXTOID, kRequired}},
                        {{{kLoginJob}}}};
  return {.name = "jobs",
          .noun = "the table of jobs",
          .heaps = {rows, tables, logins},
          .commands = {CMD_UPDATE, CMD_DELETE},
          .hint = "Make a job with asof.new_job or asof.follow, and remove one with DELETE.",
          .can_truncate = false,
          .only_in_extension = true};
}

// Pairs each stored column with its field.
template <class AnyJob, class Visit>
void for_each_field(AnyJob& job, Visit visit) {
  visit(kId, job.id);
  visit(kState, job.state);
  visit(kSystemId, job.source_system_id);
  visit(kDbname, job.source_dbname);
  visit(kSlot, job.slot);
  visit(kPublication, job.publication);
  visit(kSlotOwned, job.slot_owned);
  visit(kConsistentPoint, job.consistent_point);
  visit(kCommitLsn, job.positions.commit);
  visit(kCommittedLsn, job.positions.committed);
  visit(kAckedLsn, job.positions.acked);
  visit(kLastXid, job.last_xid);
  visit(kLastCommitTime, job.last_commit_time);
  visit(kTransactions, job.transactions);
  visit(kLastError, job.last_error);
  visit(kOwner, job.owner);
  visit(kBuiltIn, job.built_in);
  visit(kCopyPending, job.copy_pending);
  visit(kCheckpoint, job.checkpoint);
  visit(kCheckpointTime, job.checkpoint_time);
  visit(kSourceDatabase, job.source_database);
}

void read_field(Datum value, std::integral auto& field) {
  field = static_cast<std::remove_reference_t<decltype(field)>>(value);
}

void read_field(Datum value, std::string& field) { field = string_in(value); }

void read_field(Datum value, JobState& field) {
  const std::optional<JobState> state = parse_state(string_in(value));
  if (!state) {
    throw SqlError(ERRCODE_CHECK_VIOLATION, pg::quoted(string_in(value)) + " is not a job's state")
        .hint("The states are " + all_state_names() + ".");
  }
  field = *state;
}

Job job_in(const TableRow& row) {
  Job job;
  for_each_field(job, [&](Column column, auto& field) {
    if constexpr (requires { field.emplace(); }) {
      if (!row.is_null(column)) {
        read_field(row[column], field.emplace());
      }
    } else {
      read_field(row[column], field);
    }
  });
  return job;
}

std::optional<Datum> datum_of(std::integral auto field) { return static_cast<Datum>(field); }
std::optional<Datum> datum_of(const std::string& field) { return text_datum(field); }
std::optional<Datum> datum_of(JobState field) { return text_datum(std::string(state_name(field))); }
template <class T>
std::optional<Datum> datum_of(const std::optional<T>& field) {
  return field ? datum_of(*field) : std::nullopt;
}

void fill(TableRow row, const Job& job) {
  job.check_invariants();
  for_each_field(job, [&](Column column, const auto& field) { row.set(column, datum_of(field)); });
}

SqlError no_such_job(const std::string& id) {
  return SqlError(ERRCODE_UNDEFINED_OBJECT, "job " + pg::quoted(id) + " does not exist")
      .hint("The table asof.jobs lists the jobs.");
}

class JobsKind final : public TableKind {
 public:
  JobsKind() : TableKind(describe()) {}

  void before_update(RowTable& /*table*/, const TableRow& old, TableRow updated) const override {
    Job allowed = job_in(old);
    const Job wanted = job_in(updated);
    allowed.check_ownership();
    allowed.slot_owned = wanted.slot_owned;
    if (allowed == wanted) {
      return;
    }
    allowed.check_external();
    allowed.state = wanted.state;
    allowed.consistent_point = wanted.consistent_point;
    allowed.last_error = wanted.last_error;
    if (allowed != wanted) {
      throw SqlError(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
                     "UPDATE can change only a job's state, slot_owned, consistent_point and "
                     "last_error")
          .hint("Move its positions with asof.record_commit and asof.record_keepalive.");
    }
  }

  void before_delete(RowTable& /*table*/, const TableRow& old) const override {
    const Job job = job_in(old);
    job.check_ownership();
    job.check_external();
  }

  void compute(TableRow row) const override {
    const std::optional<Activity> activity =
        row.is_null(kId) ? std::nullopt : activity_of(string_in(row[kId]));
    if (!activity) {
      return;
    }
    row.set(kPid, Int32GetDatum(activity->pid));
    if (activity->source_lsn != 0) {
      const TimestampTz since = activity->behind_since;
      const TimestampTz lag = since != 0 ? std::max<int64>(GetCurrentTimestamp() - since, 0) : 0;
      row.set(kLagBytes, activity->source_lsn - std::min(activity->source_lsn, activity->applied));
      row.set(kLagSeconds, Float8GetDatum(static_cast<double>(lag) / USECS_PER_SEC));
    }
    if (activity->copying[0] != '\0') {
      row.set(kCopying, text_datum(activity->copying.data()));
    }
    if (activity->copying[0] != '\0' || activity->copied_rows > 0) {
      row.set(kCopiedRows, Int64GetDatum(activity->copied_rows));
      row.set(kExpectedRows, Int64GetDatum(activity->expected_rows));
    }
  }
};

// Differs in a copy of the cluster, though that has the same system identifier: recovery from an
// archive and promotion start a timeline, and copying makes a new file of one that is never
// written.
std::string this_cluster() {
  return call([] {
    struct stat file {};
    if (stat("PG_VERSION", &file) != 0) {
      ereport(ERROR, errcode_for_file_access(), errmsg("could not stat file \"PG_VERSION\": %m"));
    }
    return psprintf("%u " UINT64_FORMAT " " INT64_FORMAT, GetWALInsertionTimeLine(),
                    static_cast<uint64>(file.st_ino), static_cast<int64>(file.st_mtime));
  });
}

Oid find_job_table() {
  const Oid relid = call([] { return get_relname_relid("jobs", get_namespace_oid("asof", true)); });
  return kind_of(relid) == &jobs_kind() ? relid : InvalidOid;
}

}  // namespace

void Job::record_commit(Lsn commit_lsn, Lsn end_lsn, std::optional<int64_t> xid,
                        std::optional<TimestampTz> time) {
  switch (positions.record_commit(commit_lsn, end_lsn)) {
    case Positions::Refusal::kAlreadyApplied:
      throw SqlError(
          ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
          "job " + pg::quoted(id) + " has already applied the commit at " + lsn_text(commit_lsn))
          .detail("Its commit_lsn is " + lsn_text(positions.commit) + ".")
          .hint("Skip each transaction for which asof.already_applied is true.");
    case Positions::Refusal::kEndsBeforeCommit:
      throw SqlError(
          ERRCODE_INVALID_PARAMETER_VALUE,
          "end_lsn " + lsn_text(end_lsn) + " is below commit_lsn " + lsn_text(commit_lsn))
          .hint("Pass the two positions of the Commit message, in its order.");
    case Positions::Refusal::kNone:
      break;
  }
  last_xid = xid;
  last_commit_time = time;
  ++transactions;
}

void Job::check_invariants() const {
  if (const std::string broken = positions.broken_invariant(); !broken.empty()) {
    throw SqlError(ERRCODE_CHECK_VIOLATION,
                   "job " + pg::quoted(id) + " breaks the invariant " + broken)
        .detail("The positions are " + lsn_text(positions.commit) + ", " +
                lsn_text(positions.committed) + " and " + lsn_text(positions.acked) + ".")
        .hint("Its storage was changed by hand. Remove the job, and copy the source again.");
  }
}

void Job::check_ownership() const {
  if (!call([&] { return has_privs_of_role(GetUserId(), owner); })) {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE, "must be owner of job " + pg::quoted(id))
        .hint("The column owner of asof.jobs names the role.");
  }
}

void Job::check_external() const {
  if (built_in) {
    throw SqlError(ERRCODE_OBJECT_IN_USE, "job " + pg::quoted(id) + " is run by the follower")
        .hint("Control it with asof.pause, asof.resume, asof.resync and asof.unfollow.");
  }
}

const TableKind& jobs_kind() {
  static const JobsKind kind;
  return kind;
}

bool has_job_table() { return OidIsValid(find_job_table()); }

JobTable::JobTable(AclMode needed, LOCKMODE lock)
    : table_(find_job_table(), jobs_kind(), needed, lock) {}

std::vector<Job> JobTable::all() {
  std::vector<Job> jobs;
  table_.rows().scan(kNoIndex, {}, ForwardScanDirection, table_.snapshot(),
                     [&](const TableRow& row) {
                       jobs.push_back(job_in(row));
                       return true;
                     });
  return jobs;
}

std::optional<Job> JobTable::find(const std::string& id) {
  const std::optional<StoredRow> row = table_.rows().find(text_datum(id), table_.snapshot());
  return row ? std::optional(job_in(*row)) : std::nullopt;
}

Job JobTable::get(const std::string& id) {
  std::optional<Job> job = find(id);
  if (!job) {
    throw no_such_job(id);
  }
  return std::move(*job);
}

StoredRow JobTable::lock(const std::string& id) {
  const std::optional<StoredRow> row =
      table_.rows().find_and_lock(text_datum(id), table_.snapshot());
  if (!row) {
    throw no_such_job(id);
  }
  return *row;
}

void JobTable::update(const std::string& id, const std::function<void(Job&)>& change) {
  const StoredRow row = lock(id);
  const Job old = job_in(row);
  Job job = old;
  change(job);
  if (job != old) {
    fill(row, job);
    table_.rows().update(row.place, row);
  }
}

void JobTable::remove(const std::string& id) {
  table_.rows().remove(lock(id).place);
  set_connection_string(id, std::nullopt);
  for (const FollowedTable& table : followed_tables(id)) {
    forget_followed_table(table.history);
  }
}

void JobTable::insert(const Job& job) {
  const TableRow row = table_.rows().new_row();
  fill(row, job);
  if (table_.rows().insert_or_lock(row, table_.snapshot())) {
    throw SqlError(ERRCODE_UNIQUE_VIOLATION, "job " + pg::quoted(job.id) + " already exists")
        .hint("Choose another id, or remove that job first.");
  }
}

void JobTable::remove_if_present(size_t heap, Datum key) {
  if (const auto row = table_.heap(heap).find_and_lock(key, table_.snapshot())) {
    table_.heap(heap).remove(row->place);
  }
}

std::optional<StoredRow> JobTable::find_login(const std::string& id) {
  const auto row = table_.heap(kLogins).find(text_datum(id), table_.snapshot());
  return row && DatumGetObjectId((*row)[kDatabase]) == MyDatabaseId ? row : std::nullopt;
}

Text JobTable::connection_string(const std::string& id) {
  const std::optional<StoredRow> row = find_login(id);
  return row && string_in((*row)[kCluster]) == this_cluster() ? Text(string_in((*row)[kConninfo]))
                                                              : std::nullopt;
}

void JobTable::claim_connection_string(const std::string& id) {
  if (const std::optional<StoredRow> row = find_login(id)) {
    set_connection_string(id, string_in((*row)[kConninfo]));
  }
}

void JobTable::set_connection_string(const std::string& id, const Text& conninfo) {
  remove_if_present(kLogins, text_datum(id));
  if (conninfo) {
    TableRow row = table_.heap(kLogins).new_row();
    row.set(kLoginJob, text_datum(id));
    row.set(kDatabase, ObjectIdGetDatum(MyDatabaseId));
    row.set(kCluster, text_datum(this_cluster()));
    row.set(kConninfo, text_datum(*conninfo));
    table_.heap(kLogins).insert(row);
  }
}

std::vector<FollowedTable> JobTable::followed_tables(const std::string& id) {
  std::vector<FollowedTable> tables;
  table_.heap(kTables).scan(
      kPrimaryKey, {}, ForwardScanDirection, table_.snapshot(), [&](const TableRow& row) {
        if (string_in(row[kTableJob]) == id) {
          tables.push_back({DatumGetObjectId(row[kHistory]), TableShape::parse(id_in(row[kShape])),
                            DatumGetBool(row[kPublished])});
        }
        return true;
      });
  return tables;
}

void JobTable::save_followed_table(const std::string& id, const FollowedTable& table) {
  forget_followed_table(table.history);
  TableRow row = table_.heap(kTables).new_row();
  row.set(kHistory, ObjectIdGetDatum(table.history));
  row.set(kTableJob, text_datum(id));
  row.set(kPublished, BoolGetDatum(table.published));
  row.set(kShape, id_datum(table.shape.serialize()));
  table_.heap(kTables).insert(row);
}

void JobTable::forget_followed_table(Oid history) {
  remove_if_present(kTables, ObjectIdGetDatum(history));
}

std::string string_in(Datum text) { return std::string(id_in(text)); }

Datum required_argument(FunctionCallInfo fcinfo, int n, const char* name) {
  if (PG_ARGISNULL(n)) {
    throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED, std::string(name) + " cannot be NULL")
        .hint("Pass a value.");
  }
  return PG_GETARG_DATUM(n);
}

std::string required_text(FunctionCallInfo fcinfo, int n, const char* name) {
  return string_in(required_argument(fcinfo, n, name));
}

}  // namespace asof::pg
