// asof.jobs: a row for each job, and beside it what the follower keeps.
#pragma once

#include "core/replication/job.h"
#include "core/replication/table_shape.h"
#include "pg/jobs/statements.h"
#include "pg/rows/row_table.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace asof::pg {

struct Job {
  std::string id;
  JobState state = JobState::kInitializing;
  std::string source_system_id;
  std::string source_dbname;
  std::string slot;
  std::string publication;
  bool slot_owned = false;
  std::optional<Lsn> consistent_point;
  Positions positions;
  std::optional<int64_t> last_xid;
  std::optional<TimestampTz> last_commit_time;
  int64_t transactions = 0;
  Text last_error;
  Oid owner = InvalidOid;

  // The rest is the follower's.
  bool built_in = false;
  bool copy_pending = false;  // the next session starts by copying every table
  std::optional<int64_t> checkpoint;
  std::optional<TimestampTz> checkpoint_time;
  std::optional<Oid> source_database;

  // Throws for what Positions refuses.
  void record_commit(Lsn commit_lsn, Lsn end_lsn, std::optional<int64_t> xid,
                     std::optional<TimestampTz> time);
  void check_invariants() const;
  void check_ownership() const;
  // Throws for a job of the built-in follower.
  void check_external() const;

  bool operator==(const Job&) const = default;
};

const TableKind& jobs_kind();

// False where the extension is not installed.
bool has_job_table();

// The owner calls close().
class JobTable {
 public:
  // Under AccessShareLock it is for reading, and needs an active snapshot.
  explicit JobTable(AclMode needed = ACL_NO_RIGHTS, LOCKMODE lock = RowExclusiveLock);
  void close() { table_.close(); }

  std::vector<Job> all();
  std::optional<Job> find(const std::string& id);
  // These three throw if there is no such job.
  Job get(const std::string& id);
  void update(const std::string& id, const std::function<void(Job&)>& change);
  void remove(const std::string& id);
  void insert(const Job& job);

  // Connection strings are left out of dumps, and void in a database made from this one. In a copy
  // of the cluster they are void until they are claimed.
  Text connection_string(const std::string& id);
  void claim_connection_string(const std::string& id);
  void set_connection_string(const std::string& id, const Text& conninfo);

  std::vector<FollowedTable> followed_tables(const std::string& id);
  void save_followed_table(const std::string& id, const FollowedTable& table);
  void forget_followed_table(Oid history);

 private:
  StoredRow lock(const std::string& id);
  std::optional<StoredRow> find_login(const std::string& id);
  void remove_if_present(size_t heap, Datum key);

  RowTable table_;
};

// Runs `body` on the open table.
template <class Body>
auto with_jobs(Body body, AclMode needed = ACL_NO_RIGHTS, LOCKMODE lock = RowExclusiveLock) {
  JobTable jobs(needed, lock);
  if constexpr (std::is_void_v<std::invoke_result_t<Body, JobTable&>>) {
    body(jobs);
    jobs.close();
  } else {
    auto result = body(jobs);
    jobs.close();
    return result;
  }
}

inline void update_job(const std::string& id, const std::function<void(Job&)>& change,
                       AclMode needed = ACL_NO_RIGHTS) {
  with_jobs([&](JobTable& jobs) { jobs.update(id, change); }, needed);
}

std::string string_in(Datum text);
// A function's argument of type text. NULL is an error that names it.
std::string required_text(FunctionCallInfo fcinfo, int n, const char* name);
Datum required_argument(FunctionCallInfo fcinfo, int n, const char* name);

}  // namespace asof::pg
