// An archive is a foreign server with a url, and for S3 a user mapping.
#pragma once

#include "core/archive/store.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// For the options of a server or a user mapping, which `catalog` tells apart.
void check_archive_options(Datum array, Oid catalog);

struct ArchiveServer {
  Oid oid;
  Oid owner;
  std::string name;
  std::unique_ptr<archive::ObjectStore> store;
};

// Checks that the user may use it.
ArchiveServer open_archive_server(const std::string& name);

// With the SQLSTATE and the hint for its kind.
SqlError to_sql_error(const archive::ArchiveError& error);

}  // namespace asof::pg
