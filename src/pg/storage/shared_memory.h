#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// Memory that all sessions share under a name until the server restarts, with no need for
// shared_preload_libraries. The first to ask makes it, zeroed, and calls `prepare` if there is one.
void* shared_memory(const char* name, size_t size, void (*prepare)(void*) = nullptr);

}  // namespace asof::pg
