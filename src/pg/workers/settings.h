#pragma once

#include "pg/boundary/postgres.h"

extern "C" {
#include "utils/guc.h"
}

namespace asof::pg {

// Both call PostgreSQL unguarded.

inline void override_setting(const char* name, const char* value) {
  SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
}

// What a database or a role sets for its sessions must not stop a worker.
inline void override_session_defaults() {
  override_setting("default_transaction_isolation", "read committed");
  override_setting("default_transaction_read_only", "off");
  override_setting("lock_timeout", "0");
  if constexpr (PG_VERSION_NUM >= 170000) {
    override_setting("transaction_timeout", "0");
  }
}

}  // namespace asof::pg
