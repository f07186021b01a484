// Starting the followers' workers. The postmaster starts one again if it is killed, and it exits
// for good when it finds its job stopped.
#pragma once

#include "pg/jobs/job_table.h"

namespace asof::pg {

// Called once, as the library is loaded.
void install_follower();

// Whether jobs will resume when the server restarts.
bool is_preloaded();

// For a job of the current database. It is harmless if the job has a worker already.
void start_worker(const Job& job);

// What a worker is told, in bgw_extra.
struct Assignment {
  Oid database;
  Oid role;
  NameData job;
};

// For a background worker. If the connection is refused, the worker exits and is not started again.
void connect_worker(Oid database, Oid role);

}  // namespace asof::pg
