// One connection's worth of following: when to commit, and what to tell the source.
#include "pg/follower/session.h"

#include "pg/follower/applier.h"
#include "pg/follower/stream.h"
#include "pg/jobs/activity.h"
#include "pg/rows/memory.h"

extern "C" {
#include "access/xlog.h"
#include "postmaster/interrupt.h"
#include "replication/logicalproto.h"
#include "utils/guc.h"
}

namespace asof::pg {
namespace {

using std::chrono::milliseconds;

// A busy source's transactions share a local one for this long, and longer while we are behind.
constexpr milliseconds kBatchTime{20};
constexpr milliseconds kBatchTimeWhenBehind{250};
// A pause this long means that the source is quiet.
constexpr milliseconds kQuietTime{2};
// Shorter than it takes the source to fill a socket's buffer.
constexpr long kNapMicroseconds = 200;
constexpr milliseconds kIdleInterval{500};
// In the source's own cluster each saved position makes WAL, which calls for saving the next.
constexpr milliseconds kOwnWalInterval{5000};
constexpr Lsn kOwnWalBytes = 16 << 10;
constexpr Lsn kFarBehindBytes = 64 << 20;

void check_continuity(const Job& job, Source& source) {
  const auto lost = [](const std::string& cause) {
    return SqlError(kContinuityLost, cause)
        .hint("Call asof.resync, which copies the source again and keeps the history so far.");
  };
  const SourceIdentity& identity = source.identity();
  if (identity.system_id != job.source_system_id) {
    throw lost("the source's system identifier has changed from " + job.source_system_id + " to " +
               identity.system_id);
  }
  if (identity.database_oid != job.source_database) {
    throw lost("the source's database " + pg::quoted(identity.database) +
               " is not the one that was followed");
  }
  const std::string subject = "replication slot " + pg::quoted(job.slot);
  const std::optional<SlotStatus> slot = source.slot(job.slot);
  if (!slot || !slot->usable) {
    throw lost(subject + (slot ? " has lost its WAL" : " no longer exists"));
  }
  if (slot->confirmed > job.positions.acked) {
    throw lost(subject + " is at " + lsn_text(slot->confirmed) + ", ahead of acked_lsn " +
               lsn_text(job.positions.acked));
  }
  source.refresh();
  if (source.flushed_lsn() < job.positions.acked) {
    throw lost("the source's log ends at " + lsn_text(source.flushed_lsn()) +
               ", before acked_lsn " + lsn_text(job.positions.acked));
  }
}

class Streamer {
 public:
  Streamer(History& history, Source& source, Reconciler& reconciler)
      : history_(history),
        job_(history.job()),
        source_(source),
        reconciler_(reconciler),
        applier_(history, reconciler, source.identity().encoding),
        stream_(history.login(), job_),
        is_own_cluster_(job_.source_system_id == std::to_string(GetSystemIdentifier())),
        position_(job_.positions.acked) {}

  [[noreturn]] void run() {
    // Only now is the slot ours, so that nobody else can move it.
    check_continuity(job_, source_);
    goal_ = source_.flushed_lsn();
    job_.last_error.reset();
    commit();
    settle();
    MemoryContext context = call([] {
      return AllocSetContextCreate(CurrentMemoryContext, "asof message", ALLOCSET_DEFAULT_SIZES);
    });
    const InContext in_context(context);
    for (;;) {
      MemoryContextReset(context);
      pulse();
      const std::optional<Stream::Message> message = stream_.next();
      if (!message) {
        wait();
      } else if (message->change.empty()) {
        take_keepalive(*message);
      } else {
        take_change(message->change);
      }
    }
  }

 private:
  void take_change(std::span<char> change) {
    has_napped_ = false;
    const int size = static_cast<int>(change.size());
    StringInfoData message{change.data(), size, size, 1};
    if (change[0] == LOGICAL_REP_MSG_BEGIN) {
      LogicalRepBeginData begin{};
      call([&] { logicalrep_read_begin(&message, &begin); });
      begin_source_transaction(begin);
    } else if (change[0] == LOGICAL_REP_MSG_COMMIT) {
      LogicalRepCommitData commit{};
      call([&] { logicalrep_read_commit(&message, &commit); });
      end_source_transaction(commit);
    } else if (in_transaction_ && (!is_replay_ || change[0] == LOGICAL_REP_MSG_RELATION)) {
      applier_.apply(change[0], &message);
    }
  }

  void begin_source_transaction(const LogicalRepBeginData& begin) {
    position_ = std::max(position_, begin.final_lsn);
    settle();
    in_transaction_ = true;
    is_replay_ = job_.positions.already_applied(begin.final_lsn);
    applier_.begin(begin.xid, begin.final_lsn);
    if (!history_.is_open()) {
      batch_began_ = Clock::now();
      my_activity().behind_since = begin.committime;
    }
  }

  void end_source_transaction(const LogicalRepCommitData& commit_data) {
    applier_.commit(commit_data.end_lsn, commit_data.committime);
    in_transaction_ = false;
    position_ = std::max(position_, commit_data.end_lsn);
    const milliseconds batch_time = position_ < goal_ ? kBatchTimeWhenBehind : kBatchTime;
    if (reconciler_.has_doubts()) {
      return;
    }
    if (history_.is_open() && Clock::now() - batch_began_ >= batch_time) {
      commit();
    } else {
      look_around();
    }
  }

  // Inside a transaction, the position may lie past changes that are yet to come.
  void take_keepalive(const Stream::Message& keepalive) {
    if (!in_transaction_) {
      position_ = std::max(position_, keepalive.wal_end);
      settle();
      // A source that is shutting down waits until all is acknowledged.
      if (keepalive.wants_reply) {
        commit();
      }
      look_around();
    }
    if (keepalive.wants_reply) {
      stream_.report();
    }
  }

  void wait() {
    const bool can_commit = !in_transaction_ && history_.is_open() && !reconciler_.has_doubts();
    if (!in_transaction_ && !history_.is_open() && position_ >= goal_) {
      show_progress(true);
    }
    // The source sends each change alone, and would spend much of its time on waking us.
    if (position_ < goal_ && !std::exchange(has_napped_, true)) {
      pg_usleep(kNapMicroseconds);
      return;
    }
    if (stream_.await_input(can_commit ? kQuietTime : kIdleInterval / 4)) {
      return;
    }
    if (can_commit && (position_ >= goal_ || Clock::now() - batch_began_ >= kBatchTime)) {
      commit();
    }
    if (!in_transaction_) {
      settle();
      look_around();
    }
  }

  // What must go on while nothing arrives for this job: DDL is noticed, and WAL is let go.
  void look_around() {
    const Clock::time_point now = Clock::now();
    if (history_.is_open() || (now < next_look_ && job_.state == current_state())) {
      return;
    }
    next_look_ = now + kIdleInterval;
    if (ConfigReloadPending != 0) {
      ConfigReloadPending = 0;
      call([] { ProcessConfigFile(PGC_SIGHUP); });
    }
    if (!is_own_cluster_ || position_ - job_.positions.acked >= kOwnWalBytes ||
        now - last_stored_ >= kOwnWalInterval || job_.state != current_state()) {
      commit();
    } else {
      reconciler_.review();
    }
    settle();
    stream_.report();
  }

  JobState current_state() const {
    return position_ >= goal_ && !reconciler_.needs_copier() ? JobState::kStreaming
                                                             : JobState::kCatchingUp;
  }

  void settle() {
    while (reconciler_.is_due(position_)) {
      commit();
      if (reconciler_.is_due(position_)) {
        reconciler_.settle(position_);
        commit();
      }
    }
  }

  // Between transactions. It commits unless the catalog casts doubt on what has been applied.
  void commit() {
    reconciler_.review();
    if (source_.flushed_lsn() > position_ + kFarBehindBytes) {
      goal_ = source_.flushed_lsn();
    }
    if (!reconciler_.has_doubts()) {
      store();
    }
  }

  void store() {
    // So that whoever waits for acked_lsn to pass some DDL finds its effect.
    if (!reconciler_.has_work()) {
      job_.positions.record_keepalive(position_);
    }
    job_.state = current_state();
    history_.commit();
    stream_.acknowledge(job_.positions.acked);
    last_stored_ = Clock::now();
    show_progress(false);
  }

  void show_progress(bool is_caught_up) {
    Activity& activity = my_activity();
    activity.source_lsn = std::max(source_.flushed_lsn(), position_);
    activity.applied = position_;
    if (is_caught_up || position_ >= source_.flushed_lsn()) {
      activity.behind_since = 0;
    }
    publish_activity();
  }

  History& history_;
  Job& job_;
  Source& source_;
  Reconciler& reconciler_;
  Applier applier_;
  Stream stream_;
  const bool is_own_cluster_;

  Lsn position_;  // every transaction that commits before it is applied, if not yet committed here
  Lsn goal_ = 0;  // the job is catching up until here
  bool in_transaction_ = false;
  bool is_replay_ = false;
  bool has_napped_ = false;
  Clock::time_point batch_began_;
  Clock::time_point last_stored_;
  Clock::time_point next_look_;
};

}  // namespace

void follow(const std::string& job_id, Hindsight& hindsight) {
  History history(job_id);
  const Job& job = history.job();
  Source source(history.login(), job.publication);
  Reconciler reconciler(history, source, hindsight);
  if (job.copy_pending) {
    reconciler.copy_everything();
  }
  check_continuity(job, source);
  Streamer(history, source, reconciler).run();
}

}  // namespace asof::pg
