// asof.follow, pause, resume, resync and unfollow.
#include <csignal>

#include "pg/follower/history.h"
#include "pg/follower/job_lock.h"
#include "pg/follower/launcher.h"
#include "pg/follower/preflight.h"
#include "pg/follower/secrets.h"
#include "pg/follower/stream.h"
#include "pg/jobs/activity.h"
#include "pg/rows/memory.h"
#include "pg/schema/catalog.h"

extern "C" {
#include "access/xact.h"
#include "executor/spi.h"
#include "replication/slot.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

constexpr std::chrono::milliseconds kPollInterval{10};

Text optional_text(FunctionCallInfo fcinfo, int n) {
  return PG_ARGISNULL(n) ? std::nullopt : Text(string_in(PG_GETARG_DATUM(n)));
}

// With no query under way, which could undo what has been done to the source or wait for it.
void require_own_transaction(FunctionCallInfo fcinfo, const char* procedure) {
  call([&] { PreventCommandIfReadOnly(procedure); });
  if (fcinfo->context == nullptr || !IsA(fcinfo->context, CallContext) ||
      castNode(CallContext, fcinfo->context)->atomic || IsSubTransaction()) {
    throw SqlError(ERRCODE_ACTIVE_SQL_TRANSACTION,
                   std::string(procedure) + " cannot run inside a transaction block")
        .hint("CALL it as a statement of its own.");
  }
}

void require_login(Oid role) {
  const TextRows rows = run_sql(
      "SELECT FROM pg_roles WHERE oid = $1::oid AND rolcanlogin"
      " AND has_database_privilege(oid, current_database(), 'CONNECT')",
      {std::to_string(role)});
  if (rows.empty()) {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                   "the job's owner may not log in to this database")
        .hint("The follower runs as the role that started it, which needs LOGIN and CONNECT.");
  }
}

// Choosing where the server connects to takes the same right as starting a job.
void require_right_to_follow() {
  const TextRows rows =
      run_sql("SELECT has_function_privilege('asof.follow(text, text, text, text)', 'EXECUTE')");
  if (rows[0][0] != "t") {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to start a job")
        .hint("A superuser can GRANT EXECUTE ON PROCEDURE asof.follow.");
  }
}

void warn_unless_preloaded() {
  if (!is_preloaded()) {
    call([] {
      ereport(NOTICE, errmsg("the job will not resume by itself when the server restarts"),
              errhint("Add asof_fdw to shared_preload_libraries, or call asof.resume after each "
                      "restart."));
    });
  }
}

Job own_job(const std::string& id) {
  Job job = with_jobs([&](JobTable& jobs) { return jobs.get(id); });
  job.check_ownership();
  if (!job.built_in) {
    throw SqlError(ERRCODE_WRONG_OBJECT_TYPE,
                   "job " + pg::quoted(id) + " is run by another program")
        .hint("Set its state with UPDATE, or remove it with DELETE.");
  }
  return job;
}

void interrupt_worker(const std::string& id) {
  if (const std::optional<Activity> activity = activity_of(id)) {
    kill(activity->pid, SIGINT);
  }
}

// Keeps the worker waiting until this transaction ends, when it reads the job's row again. So a
// rollback leaves the job as it was.
Job take_control(const std::string& id) {
  own_job(id);
  JobLock::controlling(id).acquire([&] { interrupt_worker(id); });
  return own_job(id);
}

void restart(const std::string& id, const Text& conninfo, bool with_copy) {
  require_right_to_follow();
  const Job job = take_control(id);
  require_login(job.owner);
  if (job.state == JobState::kResyncRequired && !with_copy && !conninfo) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "job " + pg::quoted(id) + " cannot go on from where it stopped")
        .detail(job.last_error.value_or(""))
        .hint("Call asof.resync.");
  }
  with_jobs([&](JobTable& jobs) {
    if (conninfo) {
      jobs.set_connection_string(id, conninfo);
    } else if (!with_copy) {
      jobs.claim_connection_string(id);
    }
    jobs.update(id, [&](Job& changed) {
      changed.copy_pending = changed.copy_pending || with_copy;
      changed.state = changed.copy_pending ? JobState::kInitializing : JobState::kCatchingUp;
      changed.last_error.reset();
    });
  });
  start_worker(job);
  interrupt_worker(id);  // which may be backing off
  warn_unless_preloaded();
}

// It commits at every turn, so as to hold back neither the new slot nor any vacuum.
void await_copy(const std::string& id) {
  call([] { SPI_connect_ext(SPI_OPT_NONATOMIC); });
  for (Text reported;;) {
    call([] { SPI_commit(); });
    Job job;
    in_scratch_context([&] {
      call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
      job = with_jobs([&](JobTable& jobs) { return jobs.get(id); }, ACL_NO_RIGHTS, AccessShareLock);
      call([] { PopActiveSnapshot(); });
    });
    if (!job.copy_pending) {
      break;
    }
    if (is_stopped(job.state)) {
      throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "job " + pg::quoted(id) + " stopped before its copy was whole")
          .detail(job.last_error.value_or("It was paused."))
          .hint("Call asof.resume to try again, or asof.unfollow to give up.");
    }
    if (job.last_error && job.last_error != reported) {
      reported = job.last_error;
      call([&] { ereport(NOTICE, errmsg("the job will try again: %s", reported->c_str())); });
    }
    doze(kPollInterval);
  }
  call([] { SPI_finish(); });
}

void start_following(FunctionCallInfo fcinfo) {
  require_own_transaction(fcinfo, "asof.follow");
  Job job;
  job.id = required_text(fcinfo, 0, "job_id");
  const std::string conninfo = required_text(fcinfo, 1, "conninfo");
  job.publication = required_text(fcinfo, 2, "publication");
  job.slot = optional_text(fcinfo, 3).value_or(new_slot_name(job.id));
  job.owner = GetUserId();
  job.built_in = job.copy_pending = true;
  if (job.id.empty() || job.id.size() >= NAMEDATALEN || job.id == "asof" ||
      job.id == "asof_storage") {
    throw SqlError(ERRCODE_INVALID_NAME, "invalid job id")
        .hint("It names a schema of the job's own, so it takes from 1 to 63 bytes.");
  }
  call([&] { ReplicationSlotValidateName(job.slot.c_str(), ERROR); });
  require_login(job.owner);

  bool slot_exists = false;
  const SourceIdentity source = check_source(conninfo, job.publication, job.slot, slot_exists);
  job.slot_owned = !slot_exists;
  job.source_system_id = source.system_id;
  job.source_dbname = source.database;
  job.source_database = source.database_oid;
  with_jobs([&](JobTable& jobs) {
    jobs.insert(job);
    jobs.set_connection_string(job.id, conninfo);
  });
  create_job_schema(job.id);
  JobLock::controlling(job.id).acquire();
  start_worker(job);
  warn_unless_preloaded();
  await_copy(job.id);
}

void stop_following(const std::string& id, bool drops_slot) {
  const Job job = take_control(id);
  Text conninfo;
  std::vector<FollowedTable> tables;
  with_jobs([&](JobTable& jobs) {
    conninfo = jobs.connection_string(id);
    tables = jobs.followed_tables(id);
    jobs.remove(id);
  });
  release_job_schema(id, tables);
  // Without a connection string this database is a copy, and the slot is the original's.
  if (!job.slot_owned || !drops_slot || !conninfo) {
    return;
  }
  try {
    // The owner chose the connection string and the slot, so the owner's rules apply.
    as_user(job.owner, [&] { drop_slot(login_for(*conninfo), job.slot); });
  } catch (SqlError& error) {
    throw std::move(error).hint("To leave the slot " + pg::quoted(job.slot) +
                                " for you to drop, pass drop_slot => false.");
  }
}

}  // namespace
}  // namespace asof::pg

using namespace asof::pg;

ASOF_SQL_FUNCTION_WITH_SECRET(asof_follow, "CALL asof.follow(...)") {
  start_following(fcinfo);
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_pause) {
  const Job job = take_control(required_text(fcinfo, 0, "job_id"));
  if (!is_stopped(job.state)) {
    update_job(job.id, [](Job& paused) { paused.state = asof::JobState::kPaused; });
  }
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION_WITH_SECRET(asof_resume, "CALL asof.resume(...)") {
  restart(required_text(fcinfo, 0, "job_id"), optional_text(fcinfo, 1), false);
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION_WITH_SECRET(asof_resync, "CALL asof.resync(...)") {
  require_own_transaction(fcinfo, "asof.resync");
  const std::string id = required_text(fcinfo, 0, "job_id");
  restart(id, optional_text(fcinfo, 1), true);
  await_copy(id);
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_unfollow) {
  require_own_transaction(fcinfo, "asof.unfollow");
  stop_following(required_text(fcinfo, 0, "job_id"),
                 DatumGetBool(required_argument(fcinfo, 1, "drop_slot")));
  PG_RETURN_VOID();
}
