#pragma once

#include "core/history/view.h"

namespace asof {

// Rising byte strings that cut a view's keys into at most `slices` slices with about equal numbers
// of stored rows. It reads index nodes only.
std::vector<std::string> slice_boundaries(const View& view, PageStore& store, size_t slices);

}  // namespace asof
