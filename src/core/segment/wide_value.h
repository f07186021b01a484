// Wide values are compressed one by one, and the widest get pages of their own, so that reading a
// row's other columns costs nothing for them.
#pragma once

#include "core/base/arena.h"
#include "core/segment/block.h"
#include "core/segment/descriptor.h"

namespace asof {

constexpr size_t kMinWideValueSize = 256;

// The results borrow from the argument or from `arena`.
StoredCell pack_wide_value(PageStore& store, Descriptor& segment, Bytes value, Arena& arena);
Cell unpack_wide_value(PageStore& store, const Descriptor& segment, Bytes value, uint8_t form,
                       Arena& arena);

}  // namespace asof
