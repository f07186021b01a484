#pragma once

#include "core/index/secondary_index.h"

namespace asof {

// Neighbouring rows of a segment that have one key and one indexed value.
struct IndexEntry {
  // The key's next row in the segment, which ends their validity unless it has been erased.
  struct Successor {
    int64_t row;
    int64_t checkpoint;
  };

  Bytes value;
  Bytes key;
  int64_t first_row = 0;
  Interval checkpoints;
  std::optional<Successor> successor;
};

// Works the entries out from the rows, in their order. Erased rows have entries too. Those of an
// overlay have the values that all the member's overlays give them.
void for_each_entry(const IndexedPart& part, const SecondaryIndex& index, PageStore& store,
                    const std::function<void(const IndexEntry&)>& visit);

}  // namespace asof
