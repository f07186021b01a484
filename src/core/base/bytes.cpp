#include "core/base/bytes.h"

#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace asof {

size_t common_prefix_size(Bytes a, Bytes b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

uint64_t hash_bytes(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

uint64_t hash_bytes(Bytes bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace asof
