// The local side of a job: its tables, its commits and its row, which all commit together.
#pragma once

#include <list>
#include <map>
#include <set>

#include "pg/follower/connection.h"
#include "pg/follower/row_writer.h"
#include "pg/jobs/job_table.h"

namespace asof::pg {

inline constexpr const char* kCommitsTable = "commits";

struct Commit {
  TimestampTz time = 0;
  Lsn lsn = 0;
  std::optional<int64_t> xid{};  // none for a checkpoint that is no transaction of the source's
  int64_t raw_bytes = 0;
  Text label{};
  Text actor{};
};

// Makes a new job's schema and its commit index.
void create_job_schema(const std::string& job);
// Lets others write to a job's tables.
void release_job_schema(const std::string& job, const std::vector<FollowedTable>& tables);

// For a background worker.
void begin_transaction();
void commit_transaction();

class History {
 public:
  explicit History(const std::string& job_id);

  // commit() stores the changes made to it.
  Job& job() { return job_; }
  const Job& stored_job() const { return stored_job_; }
  const Login& login() const { return login_; }

  std::list<FollowedTable>& tables() { return tables_; }
  // Null unless the source's table is followed.
  FollowedTable* find(uint32_t source_oid);
  // Call before changing a table's columns or reading it with SQL.
  void close_writer(const FollowedTable& table);
  // Call after adding a table to tables(), or changing one.
  void note_change(FollowedTable& table);
  void forget(FollowedTable& table);

  // Opens a local transaction, unless one is open. Writing does so too.
  void begin();
  bool is_open() const { return open_; }
  void commit();

  // The checkpoint that is being written.
  int64_t checkpoint() const { return job_.checkpoint.value_or(-1) + 1; }
  RowWriter& writer(const FollowedTable& table);
  void count_operation() { ++operations_; }
  int64_t operations() const { return operations_; }
  void end_checkpoint(Commit commit);

 private:
  struct Recorded {
    Commit commit;
    int64_t checkpoint;
    int64_t operations;
  };

  void write_commits();

  Job job_;
  Job stored_job_;
  Login login_;
  std::list<FollowedTable> tables_;
  std::map<uint32_t, FollowedTable*> published_;
  std::set<const FollowedTable*> changed_;
  std::map<const FollowedTable*, RowWriter> writers_;
  std::vector<Recorded> commits_;
  int64_t operations_ = 0;
  bool open_ = false;
};

}  // namespace asof::pg
