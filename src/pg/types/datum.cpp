#include "pg/types/datum.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace asof::pg {

Bytes detoasted_payload(Datum value, Arena& arena) {
  varlena* plain = call([&] { return PG_DETOAST_DATUM(value); });
  const Bytes payload = arena.copy({VARDATA(plain), VARSIZE(plain) - size_t{VARHDRSZ}});
  call([&] { pfree(plain); });
  return payload;
}

std::string text_of(Datum value, Oid type) {
  return call([&] {
    Oid function = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &function, &is_varlena);
    return OidOutputFunctionCall(function, value);
  });
}

}  // namespace asof::pg
