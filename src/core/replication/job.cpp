#include "core/replication/job.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace asof {
namespace {

constexpr std::array<std::string_view, 7> kStateNames = {
    "initializing", "snapshotting", "catching_up",    "streaming",
    "paused",       "error",        "resync_required"};

}  // namespace

std::string lsn_text(Lsn lsn) {
  std::array<char, sizeof "FFFFFFFF/FFFFFFFF"> text{};
  std::snprintf(text.data(), text.size(), "%X/%X", static_cast<uint32_t>(lsn >> 32),
                static_cast<uint32_t>(lsn));
  return text.data();
}

std::string_view state_name(JobState state) { return kStateNames.at(static_cast<size_t>(state)); }

std::optional<JobState> parse_state(std::string_view name) {
  const auto* found = std::ranges::find(kStateNames, name);
  return found != kStateNames.end()
             ? std::optional(static_cast<JobState>(found - kStateNames.begin()))
             : std::nullopt;
}

std::string all_state_names() {
  std::string names;
  for (const std::string_view name : kStateNames) {
    names.append(names.empty() ? "" : ", ").append(name);
  }
  return names;
}

Positions::Refusal Positions::record_commit(Lsn commit_lsn, Lsn end_lsn) {
  if (already_applied(commit_lsn)) {
    return Refusal::kAlreadyApplied;
  }
  if (end_lsn < commit_lsn) {
    return Refusal::kEndsBeforeCommit;
  }
  commit = commit_lsn;
  record_copy(end_lsn);
  return Refusal::kNone;
}

bool Positions::record_keepalive(Lsn wal_end) {
  const bool moves = wal_end > acked;
  acked = std::max(acked, wal_end);
  return moves;
}

void Positions::restart_at(Lsn point) {
  if (point < acked) {
    *this = {};
  }
  record_keepalive(point);
}

void Positions::record_copy(Lsn point) {
  committed = std::max(committed, point);
  record_keepalive(point);
}

std::string Positions::broken_invariant() const {
  if (commit > committed) {
    return "commit_lsn <= committed_lsn";
  }
  return committed > acked ? "committed_lsn <= acked_lsn" : "";
}

}  // namespace asof
