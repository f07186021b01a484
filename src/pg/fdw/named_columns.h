// Sets of columns, as pull_varattnos() gives them.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "access/sysattr.h"
#include "optimizer/optimizer.h"
}

namespace asof::pg {

inline int column_bit(int column) { return column - FirstLowInvalidHeapAttributeNumber; }

// `node` is an expression or a list of them, and `relation` a place in the range table.
inline Bitmapset* add_columns_of(const void* node, Index relation, Bitmapset* columns) {
  call([&] { pull_varattnos(static_cast<Node*>(const_cast<void*>(node)), relation, &columns); });
  return columns;
}

// By itself, or as part of the whole row.
inline bool has_column(const Bitmapset* columns, AttrNumber column) {
  return bms_is_member(column_bit(column), columns) ||
         bms_is_member(column_bit(InvalidAttrNumber), columns);
}

}  // namespace asof::pg
