#pragma once

#include "core/segment/row.h"

namespace asof {

// Which of a key's rows a scan returns, and in what order.
struct Selection {
  Window window;
  // Only the row whose `valid` contains this. It is chosen first, and then tested against `window`.
  std::optional<int64_t> as_of;
  bool by_version = false;  // (version, checkpoint) order instead of stored order; exact keys only
  bool backward = false;    // for a range of keys, the keys go backward too
  bool any_order = false;   // the rows may come in any order, if that is faster
  bool with_tombstones =
      false;  // `as_of` then takes the key's last row at or before it, even a tombstone
};

}  // namespace asof
