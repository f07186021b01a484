#pragma once

#include <cstddef>

namespace asof {

// The first index in [begin, end) where `holds` is true, or `end`. It must stay true from there on.
// The loop has no branch on the data, so that neighbouring searches overlap their cache misses.
template <class Predicate>
size_t first_where(size_t begin, size_t end, Predicate holds) {
  if (begin >= end) {
    return end;
  }
  for (size_t size = end - begin; size > 1;) {
    const size_t half = size / 2;
    begin += holds(begin + half - 1) ? 0 : half;
    size -= half;
  }
  return begin + (holds(begin) ? 0 : 1);
}

}  // namespace asof
