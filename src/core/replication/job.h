// A job's place in its source's write-ahead log, and the rules for moving it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace asof {

using Lsn = uint64_t;

// As PostgreSQL writes it: 16/B374D848.
std::string lsn_text(Lsn lsn);

enum class JobState : uint8_t {
  kInitializing,
  kSnapshotting,
  kCatchingUp,
  kStreaming,
  kPaused,
  kError,
  kResyncRequired,
};

std::string_view state_name(JobState state);
std::optional<JobState> parse_state(std::string_view name);
// With commas between them.
std::string all_state_names();
inline bool is_stopped(JobState state) { return state >= JobState::kPaused; }

struct Positions {
  Lsn commit = 0;     // where the commit record of the last applied transaction starts
  Lsn committed = 0;  // the data is whole up to here
  Lsn acked = 0;      // the source may forget what lies before this

  enum class Refusal : uint8_t { kNone, kAlreadyApplied, kEndsBeforeCommit };

  bool already_applied(Lsn final_lsn) const { return final_lsn <= commit; }
  // A refusal changes nothing.
  [[nodiscard]] Refusal record_commit(Lsn commit_lsn, Lsn end_lsn);
  // Returns whether `acked` moved.
  bool record_keepalive(Lsn wal_end);
  // A new slot starts at `point`. One that lies behind is in another log, where nothing is applied.
  void restart_at(Lsn point);
  // A copy holds every transaction that committed before `point`. One whose commit record starts
  // exactly there is yet to come, so `commit` stays.
  void record_copy(Lsn point);

  // Empty when all hold.
  std::string broken_invariant() const;

  bool operator==(const Positions&) const = default;
};

}  // namespace asof
