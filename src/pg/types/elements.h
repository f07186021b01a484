#pragma once

#include <span>

#include "pg/boundary/boundary.h"

extern "C" {
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {

// An array's elements, whatever its dimensions, in the current memory context.
struct Elements {
  explicit Elements(Datum array) {
    call([&] {
      ArrayType* flat = DatumGetArrayTypeP(array);
      type = ARR_ELEMTYPE(flat);
      int16 length = 0;
      bool by_value = false;
      char alignment = 0;
      get_typlenbyvalalign(type, &length, &by_value, &alignment);
      deconstruct_array(flat, type, length, by_value, alignment, &values, &nulls, &count);
    });
  }

  Oid type = InvalidOid;
  Datum* values = nullptr;
  bool* nulls = nullptr;
  int count = 0;
};

}  // namespace asof::pg
