// The functions for programs that bring their own replication client.
#include "pg/jobs/job_table.h"

namespace asof::pg {
namespace {

constexpr size_t kMaxJobIdSize = 1000;

std::string job_id(FunctionCallInfo fcinfo) { return required_text(fcinfo, 0, "job_id"); }

Job read_job(FunctionCallInfo fcinfo) {
  return with_jobs([&](JobTable& jobs) { return jobs.get(job_id(fcinfo)); }, ACL_SELECT,
                   AccessShareLock);
}

void change_job(FunctionCallInfo fcinfo, const std::function<void(Job&)>& change) {
  const auto checked = [&](Job& job) {
    job.check_ownership();
    job.check_external();
    change(job);
  };
  update_job(job_id(fcinfo), checked, ACL_UPDATE);
}

std::optional<int64_t> optional_integer(FunctionCallInfo fcinfo, int n) {
  return PG_ARGISNULL(n) ? std::nullopt : std::optional(PG_GETARG_INT64(n));
}

}  // namespace
}  // namespace asof::pg

using namespace asof::pg;

ASOF_SQL_FUNCTION(asof_new_job) {
  Job job;
  job.id = job_id(fcinfo);
  job.source_system_id = required_text(fcinfo, 1, "source_system_id");
  job.source_dbname = required_text(fcinfo, 2, "source_dbname");
  job.slot = required_text(fcinfo, 3, "slot");
  job.publication = required_text(fcinfo, 4, "publication");
  job.owner = GetUserId();
  if (job.id.empty() || job.id.size() > kMaxJobIdSize) {
    throw SqlError(ERRCODE_INVALID_PARAMETER_VALUE,
                   "a job id of " + std::to_string(job.id.size()) + " bytes is not allowed")
        .hint("Use from 1 to " + std::to_string(kMaxJobIdSize) + " bytes.");
  }
  with_jobs([&](JobTable& jobs) { jobs.insert(job); }, ACL_INSERT);
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_already_applied) {
  const asof::Lsn final_lsn = required_argument(fcinfo, 1, "final_lsn");
  PG_RETURN_BOOL(read_job(fcinfo).positions.already_applied(final_lsn));
}

ASOF_SQL_FUNCTION(asof_record_commit) {
  const asof::Lsn commit_lsn = required_argument(fcinfo, 1, "commit_lsn");
  const asof::Lsn end_lsn = required_argument(fcinfo, 2, "end_lsn");
  change_job(fcinfo, [&](Job& job) {
    job.record_commit(commit_lsn, end_lsn, optional_integer(fcinfo, 3),
                      optional_integer(fcinfo, 4));
  });
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_record_keepalive) {
  const asof::Lsn wal_end = required_argument(fcinfo, 1, "wal_end");
  bool moved = false;
  change_job(fcinfo, [&](Job& job) { moved = job.positions.record_keepalive(wal_end); });
  PG_RETURN_BOOL(moved);
}

ASOF_SQL_FUNCTION(asof_check_invariants) {
  read_job(fcinfo).check_invariants();
  PG_RETURN_VOID();
}
