// Typed functions for applications, beside a history table and in step with it.
#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

inline constexpr const char* kAtColumn = "_at";

// Makes them, or brings them up to date. The user owns the table.
void expose(Oid table);

// Whether a table of this name, and what exposes it, could be made in the schema.
bool is_free_to_expose(Oid schema, const std::string& name);

}  // namespace asof::pg
