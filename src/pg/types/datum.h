// Moves between Datums and plain integers or bytes, without calling PostgreSQL where possible.
#pragma once

#include "core/base/arena.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

static_assert(sizeof(Datum) == sizeof(int64_t), "eight-byte types must be passed by value");

// A by-value Datum of `size` bytes, sign-extended. The result is also a valid Datum for the value.
inline int64_t integer_of(Datum value, size_t size) {
  const size_t unused_bits = 64 - 8 * size;
  return static_cast<int64_t>(value << unused_bits) >> unused_bits;
}

Bytes detoasted_payload(Datum value, Arena& arena);

// A varlena's bytes without its header, borrowed from `value` or from `arena`.
inline Bytes payload_of(Datum value, Arena& arena) {
  const char* varlena = DatumGetPointer(value);
  if (VARATT_IS_4B_U(varlena)) {
    return {VARDATA_4B(varlena), VARSIZE_4B(varlena) - size_t{VARHDRSZ}};
  }
  if (VARATT_IS_1B(varlena) && !VARATT_IS_1B_E(varlena)) [[likely]] {
    return {VARDATA_1B(varlena), VARSIZE_1B(varlena) - size_t{VARHDRSZ_SHORT}};
  }
  return detoasted_payload(value, arena);
}

// The header is always the long one: every type allows it, and no reader has to copy to align.
[[gnu::always_inline]] inline Datum make_varlena(Bytes payload, Arena& arena) {
  require_sound(payload.size() <= MaxAllocSize - VARHDRSZ, "a stored value is too long");
  char* varlena = arena.allocate(VARHDRSZ + payload.size());
  SET_VARSIZE(varlena, VARHDRSZ + payload.size());
  copy_short(varlena + VARHDRSZ, payload);
  return PointerGetDatum(varlena);
}

inline Datum make_fixed(Bytes bytes, Arena& arena) {
  return PointerGetDatum(arena.copy(bytes).data());
}

// What the type's output function gives.
std::string text_of(Datum value, Oid type);

}  // namespace asof::pg
