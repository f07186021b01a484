#include "pg/types/datum.h"

namespace asof::pg {

Bytes detoasted_payload(Datum value, Arena& arena) {
  varlena* plain = call([&] { return PG_DETOAST_DATUM(value); });
  const Bytes payload = arena.copy({VARDATA(plain), VARSIZE(plain) - size_t{VARHDRSZ}});
  call([&] { pfree(plain); });
  return payload;
}

}  // namespace asof::pg
