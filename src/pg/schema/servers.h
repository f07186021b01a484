#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "foreign/foreign.h"
}

namespace asof::pg {

// Throws unless it exists, and the current user has USAGE on it.
const ForeignServer* usable_server(const std::string& name);

}  // namespace asof::pg
