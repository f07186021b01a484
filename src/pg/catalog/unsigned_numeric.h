// Unsigned 64-bit ids, which SQL passes as numeric.
#pragma once

#include <string_view>

#include "core/catalog/object_catalog.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// These refuse what is not a whole number from 0 to 2^64 - 1, calling it `name`.
uint64_t parse_unsigned(std::string_view text, const char* name);
uint64_t unsigned_in(Datum numeric, const char* name);

Datum numeric_of(SequenceBound value);

}  // namespace asof::pg
