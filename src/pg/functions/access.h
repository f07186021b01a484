#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

enum class Access {
  kRead,
  kErase,
  kOwn,
};

// Opens and locks a history table that a function was given, if the user has that access to it.
// The caller closes it. Null if it no longer exists.
Relation try_open_history_table(Oid relid, Access access);
Relation open_history_table(Oid relid, Access access);
void close_history_table(Relation table);

}  // namespace asof::pg
