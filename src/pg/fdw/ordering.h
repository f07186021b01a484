#pragma once

#include "pg/fdw/condition.h"

namespace asof::pg {

// The order that a scan returns its rows in. The default is stored order.
struct Ordering {
  bool keys_backward = false;
  bool rows_backward = false;  // differs from keys_backward for exact keys only
  bool by_version = false;     // exact keys only

  bool any = false;  // no order is promised

  int encode() const {
    return (keys_backward ? 1 : 0) | (rows_backward ? 2 : 0) | (by_version ? 4 : 0) | (any ? 8 : 0);
  }
  static Ordering decode(int bits) {
    return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0};
  }
};

struct OrderingMatch {
  Ordering ordering;
  int pathkeys = 0;  // how many of the leading ones it gives
};

OrderingMatch match_ordering(const Definition& definition, const RelOptInfo* rel,
                             const Pushdown& pushdown, const List* pathkeys);

}  // namespace asof::pg
