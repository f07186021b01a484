#include "pg/follower/launcher.h"

#include "pg/follower/connection.h"
#include "pg/follower/history.h"
#include "pg/follower/secrets.h"
#include "pg/workers/settings.h"

extern "C" {
#include "access/heapam.h"
#include "catalog/pg_database.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

PGDLLEXPORT void asof_launcher_main(Datum unused);
PGDLLEXPORT void asof_database_launcher_main(Datum database);
}

namespace asof::pg {
namespace {

constexpr int kRestartSeconds = 1;

bool preloaded = false;
bool connecting = false;
volatile sig_atomic_t terminated = 0;

BackgroundWorker describe_worker(const char* type, const char* function) {
  BackgroundWorker worker{};
  strlcpy(worker.bgw_name, type, sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, type, sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "asof_fdw", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, function, sizeof worker.bgw_function_name);
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = kRestartSeconds;
  return worker;
}

bool try_to_start(const Job& job) {
  BackgroundWorker worker = describe_worker("asof_fdw follower", "asof_follower_main");
  snprintf(worker.bgw_name, sizeof worker.bgw_name, "asof_fdw follower %s", job.id.c_str());
  Assignment assignment{MyDatabaseId, job.owner, {}};
  strlcpy(NameStr(assignment.job), job.id.c_str(), NAMEDATALEN);
  static_assert(sizeof assignment <= sizeof worker.bgw_extra);
  store(worker.bgw_extra, assignment);
  return call([&] { return RegisterDynamicBackgroundWorker(&worker, nullptr); });
}

SqlError no_free_worker(const Job& job) {
  return SqlError(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                  "no background worker is free for job " + pg::quoted(job.id))
      .hint("Raise max_worker_processes, or pause another job.");
}

std::vector<Oid> connectable_databases() {
  std::vector<Oid> databases;
  begin_transaction();
  Relation catalog = call([] { return table_open(DatabaseRelationId, AccessShareLock); });
  TableScanDesc scan = call([&] { return table_beginscan_catalog(catalog, 0, nullptr); });
  while (HeapTuple row = call([&] { return heap_getnext(scan, ForwardScanDirection); })) {
    const auto* database = reinterpret_cast<const FormData_pg_database*>(GETSTRUCT(row));
    if (database->datallowconn && !database->datistemplate) {
      databases.push_back(database->oid);
    }
  }
  call([&] {
    table_endscan(scan);
    table_close(catalog, AccessShareLock);
  });
  commit_transaction();
  return databases;
}

// A process sees one database, so each gets a launcher of its own in turn.
void launch_everywhere(Datum /*unused*/) {
  connect_worker(InvalidOid, InvalidOid);
  for (const Oid database : connectable_databases()) {
    BackgroundWorker worker = describe_worker("asof_fdw launcher", "asof_database_launcher_main");
    worker.bgw_restart_time = BGW_NEVER_RESTART;
    worker.bgw_main_arg = ObjectIdGetDatum(database);
    worker.bgw_notify_pid = MyProcPid;
    BackgroundWorkerHandle* handle = nullptr;
    while (!call([&] { return RegisterDynamicBackgroundWorker(&worker, &handle); })) {
      doze(std::chrono::seconds(1));
    }
    call([&] { WaitForBackgroundWorkerShutdown(handle); });
  }
}

void launch_in(Datum database) {
  connect_worker(DatumGetObjectId(database), InvalidOid);
  begin_transaction();
  if (has_job_table()) {
    with_jobs([](JobTable& jobs) {
      for (const Job& job : jobs.all()) {
        if (job.built_in && !is_stopped(job.state) && !try_to_start(job)) {
          jobs.update(job.id, [](Job& stopped) {
            stopped.state = JobState::kError;
            stopped.last_error = std::string(no_free_worker(stopped).what()) +
                                 "\nRaise max_worker_processes, and call asof.resume.";
          });
        }
      }
    });
  }
  commit_transaction();
}

}  // namespace

void install_follower() {
  register_kind(jobs_kind());
  install_password_masking();
  preloaded = process_shared_preload_libraries_in_progress;
  if (preloaded && !IsBinaryUpgrade) {
    BackgroundWorker launcher = describe_worker("asof_fdw launcher", "asof_launcher_main");
    RegisterBackgroundWorker(&launcher);
  }
}

bool is_preloaded() { return preloaded; }

void start_worker(const Job& job) {
  if (!try_to_start(job)) {
    throw no_free_worker(job);
  }
}

void connect_worker(Oid database, Oid role) {
  call([&] {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, [](int signal) {
      terminated = 1;
      die(signal);
    });
    BackgroundWorkerUnblockSignals();
    // The database or the role is gone. Only status 0 keeps the postmaster from trying for ever.
    on_proc_exit(
        [](int /*code*/, Datum /*argument*/) {
          if (std::exchange(connecting, false) && terminated == 0) {
            proc_exit(0);
          }
        },
        0);
    connecting = true;
    BackgroundWorkerInitializeConnectionByOid(database, role, 0);
    connecting = false;
    override_session_defaults();
  });
}

}  // namespace asof::pg

void asof_launcher_main(Datum unused) { asof::pg::Shim<asof::pg::launch_everywhere>::run(unused); }

void asof_database_launcher_main(Datum database) {
  asof::pg::Shim<asof::pg::launch_in>::run(database);
}
