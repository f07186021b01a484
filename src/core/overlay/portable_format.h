// The portable 32-bit Roaring format. A container holds the offsets that share their high 16 bits.
//
//   cookie      u32 12346, then u32 containers; or u16 12347, u16 containers - 1, and then
//               a bit for each container that is set if it holds runs
//   headers     for each container: u16 key (the high bits), u16 count - 1
//   positions   for each container: u32 position; left out under 12347 with fewer than 4 containers
//   containers  runs:                u16 runs, then for each: u16 first, u16 length - 1
//               array, up to 4096:   a u16 for each offset
//               bitset, otherwise:   1024 u64
#pragma once

#include <vector>

#include "core/base/bytes.h"
#include "core/base/poll.h"

namespace asof {

struct Container {
  uint16_t key;
  uint32_t count;
  // At most one of these two; neither for runs.
  Bytes array;
  Bytes bitset;
};

// Lists a bitmap's containers, and throws Error::Kind::kCorrupt unless `bytes` is exactly one sound
// bitmap. CRoaring's reader checks only lengths, and then relies on order and counts.
std::vector<Container> check_portable_format(Bytes bytes, const Poll& poll);

}  // namespace asof
