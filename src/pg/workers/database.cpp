#include "pg/workers/database.h"

#include <chrono>

#include "pg/storage/locks.h"

extern "C" {
#include "catalog/pg_database_d.h"
#include "postmaster/bgworker.h"
}

namespace asof::pg {
namespace {

constexpr std::chrono::milliseconds kDatabaseCheckInterval{100};

std::optional<std::string> parting_hint;

}  // namespace

LOCKTAG database_lock() {
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
  return tag;
}

bool is_database_wanted() { return TableLock::is_contended(database_lock(), RowExclusiveLock); }

void agree_to_leave_database(std::string hint) { parting_hint = std::move(hint); }

void leave_if_database_wanted() {
  static std::chrono::steady_clock::time_point next_check;
  if (!parting_hint || std::chrono::steady_clock::now() < next_check) {
    return;
  }
  next_check = std::chrono::steady_clock::now() + kDatabaseCheckInterval;
  if (is_database_wanted()) {
    call([hint = parting_hint->c_str()] {
      ereport(FATAL, errcode(ERRCODE_ADMIN_SHUTDOWN),
              errmsg("terminating \"%s\" because its database is being dropped, copied or altered",
                     MyBgworkerEntry->bgw_name),
              errhint("%s", hint));
    });
  }
}

}  // namespace asof::pg
