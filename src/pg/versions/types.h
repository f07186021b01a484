// The functions on types that differ between versions. All call PostgreSQL unguarded.
#pragma once

#include "pg/boundary/postgres.h"

extern "C" {
#include "utils/pg_locale.h"
#include "utils/rangetypes.h"
}

namespace asof::pg {

inline bool collates_as_c(Oid collation) {
#if PG_VERSION_NUM >= 180000
  return pg_newlocale_from_collation(collation)->collate_is_c;
#else
  return lc_collate_is_c(collation);
#endif
}

inline RangeType* range_of_bounds(TypeCacheEntry* type, RangeBound* lower, RangeBound* upper,
                                  bool empty) {
#if PG_VERSION_NUM >= 160000
  return range_serialize(type, lower, upper, empty, nullptr);
#else
  return range_serialize(type, lower, upper, empty);
#endif
}

}  // namespace asof::pg
