// What each running follower is doing, in shared memory, for the live columns of asof.jobs.
#pragma once

#include <array>

#include "core/replication/job.h"
#include "pg/boundary/boundary.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace asof::pg {

struct Activity {
  int pid = 0;
  Lsn source_lsn = 0;  // 0 unless it is streaming
  Lsn applied = 0;
  TimestampTz behind_since = 0;  // the commit time of the oldest transaction not yet visible, or 0
  std::array<char, 2 * NAMEDATALEN> copying{};
  int64_t copied_rows = 0;
  int64_t expected_rows = 0;
};

// For a job of the current database. Empty unless its worker is running.
std::optional<Activity> activity_of(const std::string& job);

// For the worker. Its entry goes when the process exits.
void claim_activity(const std::string& job);
Activity& my_activity();
// Shows the changes made to my_activity().
void publish_activity();

}  // namespace asof::pg
