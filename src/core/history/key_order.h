#pragma once

#include <span>

#include "core/base/bytes.h"

namespace asof {

// The places of the keys, sorted by their first few bytes that differ. That is enough to bring the
// look-ups of neighbouring keys together. Equal keys keep their order.
std::vector<uint32_t> rough_key_order(std::span<const Bytes> keys);

}  // namespace asof
