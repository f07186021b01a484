#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// For the options of a server or a user mapping, which `catalog` tells apart.
void check_archive_options(Datum array, Oid catalog);

}  // namespace asof::pg
