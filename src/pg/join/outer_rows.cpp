#include "pg/join/outer_rows.h"

extern "C" {
#include "access/tupmacs.h"
#include "utils/expandeddatum.h"
}

namespace asof::pg {

// As datumCopy() does, but into the arena. `size` is the type's.
Datum OuterRows::copy_of(Datum value, int size) {
  const char* bytes = DatumGetPointer(value);
  if (size == -1 && VARATT_IS_EXTERNAL_EXPANDED(bytes)) [[unlikely]] {
    ExpandedObjectHeader* object = DatumGetEOHP(value);
    const size_t flat_size = call([&] { return EOH_get_flat_size(object); });
    char* flat = bytes_.allocate(flat_size);
    call([&] { EOH_flatten_into(object, flat, flat_size); });
    return PointerGetDatum(flat);
  }
  return make_fixed({bytes, att_addlength_pointer(0, size, bytes)}, bytes_);
}

void OuterRows::add(const TupleTableSlot& outer) {
  for (const Column& column : columns_) {
    const FormData_pg_attribute* type = TupleDescAttr(outer.tts_tupleDescriptor, column.from);
    const Datum value = outer.tts_values[column.from];
    const bool is_null = outer.tts_isnull[column.from];
    NullableDatum& field = fields_.emplace_back();
    field.value = is_null || type->attbyval ? value : copy_of(value, type->attlen);
    field.isnull = is_null;
  }
}

}  // namespace asof::pg
