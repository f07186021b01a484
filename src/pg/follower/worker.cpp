// A job's background worker. It runs one session after another, and decides what an error means.
#include "pg/follower/job_lock.h"
#include "pg/follower/launcher.h"
#include "pg/follower/session.h"
#include "pg/jobs/activity.h"
#include "pg/rows/memory.h"
#include "pg/workers/attempt.h"
#include "pg/workers/database.h"

extern "C" {
#include "commands/trigger.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/latch.h"
#include "utils/guc.h"

PGDLLEXPORT void asof_follower_main(Datum unused);
}

namespace asof::pg {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstBackOff{100};
constexpr milliseconds kLongestBackOff{5000};

bool is_follower = false;

bool may_pass(int sqlstate) {
  switch (ERRCODE_TO_CATEGORY(sqlstate)) {
    case ERRCODE_CONNECTION_EXCEPTION:
    case ERRCODE_TRANSACTION_ROLLBACK:
    case ERRCODE_INSUFFICIENT_RESOURCES:
    case ERRCODE_OPERATOR_INTERVENTION:
      return true;
    default:
      return sqlstate == ERRCODE_OBJECT_IN_USE || sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
  }
}

// Everyone can read last_error, so a value that would not load is left to the server's log.
std::string describe(const ErrorData& error) {
  const int category = ERRCODE_TO_CATEGORY(error.sqlerrcode);
  const bool is_label = error.funcname != nullptr && strcmp(error.funcname, "enum_in") == 0;
  const bool may_show_data =
      error.context != nullptr && !is_label &&
      (category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION);
  std::string text = may_show_data ? "a value is not valid for its type in this database; the "
                                     "server's log shows it"
                                   : error.message;
  const std::string context = error.context != nullptr ? error.context : "";
  if (const std::string last = context.substr(context.rfind('\n') + 1);
      last.starts_with("column ")) {
    text += ", in " + last;
  }
  if (error.detail != nullptr && !may_show_data) {
    text.append("\n").append(error.detail);
  }
  if (error.sqlerrcode == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST) {
    text.append(
        "\nA column's type has changed at the source, so the functions over its history must be "
        "made anew. Drop your own objects that depend on them, call asof.resume, and create those "
        "again.");
  } else if (error.hint != nullptr) {
    text.append("\n").append(error.hint);
  }
  if (!may_pass(error.sqlerrcode) && text.find("asof.") == std::string::npos) {
    text += is_label
                ? "\nAdd the label to the type in this database, or rename it as the source did, "
                  "and call asof.resume. If the source no longer has it, call asof.resync."
                : "\nOnce the cause is removed, call asof.resume.";
  }
  return text;
}

class Worker {
 public:
  explicit Worker(std::string job)
      : job_(std::move(job)),
        presence_(JobLock::presence(job_)),
        following_(JobLock::following(job_)) {}

  void run() {
    MemoryContext context = call([] {
      return AllocSetContextCreate(TopMemoryContext, "asof session", ALLOCSET_DEFAULT_SIZES);
    });
    const InContext in_context(context);
    // A cancel may come at any moment, so everything happens inside an attempt.
    while (!done_) {
      const Clock::time_point began = Clock::now();
      const ErrorData* error = attempt([this] { serve(); });
      my_activity() = {};
      publish_activity();
      const bool was_cancelled = error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED;
      if (error != nullptr && !was_cancelled && is_following_) {
        attempt([&] { record(*error); });
      }
      if (std::exchange(is_following_, false)) {
        following_.release();
      }
      const bool was_healthy = Clock::now() - began > 2 * kLongestBackOff;
      back_off_ = error == nullptr || was_cancelled || was_healthy || stopping_
                      ? kFirstBackOff
                      : std::clamp(2 * back_off_, kFirstBackOff, kLongestBackOff);
      MemoryContextReset(context);
    }
  }

 private:
  void serve() {
    if (back_off_.count() > 0) {
      call([] { ResetLatch(MyLatch); });
      doze(back_off_);
    }
    is_present_ = is_present_ || presence_.try_acquire();
    done_ = !is_present_;
    if (done_) {
      return;
    }
    following_.acquire();
    is_following_ = true;
    begin_transaction();
    const std::optional<Job> job =
        has_job_table() ? with_jobs([&](JobTable& jobs) { return jobs.find(job_); }) : std::nullopt;
    commit_transaction();
    if (!job || !job->built_in || is_stopped(job->state)) {
      // First, so that a worker started by whoever gets the other lock finds this one free.
      done_ = true;
      presence_.release();
      return;
    }
    if (job->owner != GetUserId()) {
      // The id has passed to another role's job, whose own worker has found this one in its place.
      presence_.release();
      done_ = true;
      start_worker(*job);
      return;
    }
    stopping_ = false;
    claim_activity(job_);
    const std::string activity = "following " + job_;
    call([&] { pgstat_report_activity(STATE_RUNNING, activity.c_str()); });
    try {
      follow(job_, hindsight_);
    } catch (const StartOver&) {
      return;
    }
  }

  void record(const ErrorData& error) {
    begin_transaction();
    update_job(job_, [&](Job& job) {
      job.last_error = describe(error);
      if (!may_pass(error.sqlerrcode)) {
        job.state =
            error.sqlerrcode == kContinuityLost ? JobState::kResyncRequired : JobState::kError;
      } else if (job.state == JobState::kStreaming) {
        job.state = JobState::kCatchingUp;
      }
      stopping_ = is_stopped(job.state);
    });
    commit_transaction();
  }

  const std::string job_;
  const JobLock presence_;
  const JobLock following_;
  Hindsight hindsight_;
  bool is_present_ = false;
  bool is_following_ = false;
  bool stopping_ = false;
  bool done_ = false;
  milliseconds back_off_{0};
};

void run_follower(Datum /*unused*/) {
  const auto assignment = load<Assignment>(MyBgworkerEntry->bgw_extra);
  connect_worker(assignment.database, assignment.role);
  is_follower = true;
  agree_to_leave_database(
      "The job goes on if the database stays. Otherwise drop its slot at the source, or that keeps "
      "WAL for ever.");
  call([] {
    for (const auto& [name, value] : kValueSettings) {
      SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
    }
    // What is acknowledged must survive a crash.
    SetConfigOption("synchronous_commit",
                    synchronous_commit == SYNCHRONOUS_COMMIT_OFF
                        ? "local"
                        : GetConfigOption("synchronous_commit", false, false),
                    PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("cursor_tuple_fraction", "1", PGC_SUSET, PGC_S_OVERRIDE);
  });
  Worker(NameStr(assignment.job)).run();
}

}  // namespace
}  // namespace asof::pg

void asof_follower_main(Datum unused) { asof::pg::Shim<asof::pg::run_follower>::run(unused); }

ASOF_SQL_FUNCTION(asof_refuse_insert) {
  using namespace asof::pg;
  const auto* trigger = reinterpret_cast<const TriggerData*>(fcinfo->context);
  if (!CALLED_AS_TRIGGER(fcinfo) || trigger->tg_trigger->tgnargs != 1) {
    throw SqlError(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                   "function was not called by the follower's trigger");
  }
  if (!is_follower) {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                   "cannot insert into " + quoted(RelationGetRelationName(trigger->tg_relation)))
        .detail("Only job " + quoted(trigger->tg_trigger->tgargs[0]) + " writes to it.")
        .hint("Write to the source, or call asof.unfollow first.")
        .table(RelationGetRelid(trigger->tg_relation));
  }
  return PointerGetDatum(nullptr);
}
