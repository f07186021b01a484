// DROP DATABASE and its kin lock the database, and then wait five seconds for its other sessions to
// leave. Workers look out for that lock.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "storage/lock.h"
}

namespace asof::pg {

LOCKTAG database_lock();
bool is_database_wanted();

// After this, leave_if_database_wanted() may end the process, with `hint` in the log.
void agree_to_leave_database(std::string hint);
void leave_if_database_wanted();

}  // namespace asof::pg
