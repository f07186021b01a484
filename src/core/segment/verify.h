#pragma once

#include "core/segment/segment.h"

namespace asof {

// Reads all of a segment and describes each thing that is wrong with it: checksums, the order of
// rows, and whatever the index, the filters and the descriptor say about them.
std::vector<std::string> verify_segment(const Descriptor& descriptor, PageStore& store);

}  // namespace asof
