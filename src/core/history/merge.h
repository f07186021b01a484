#pragma once

#include "core/history/view.h"

namespace asof {

// What a second row with the same key and stamp does, unless it is weak.
enum class OnRepeat { kReplace, kThrow };

// Writes the rows of `inputs`, which are in `from`, as one segment in `to`. They must not all be
// hidden: the view's window is not empty.
Descriptor merge_segments(const View& inputs, const Layout& layout, PageStore& from, PageStore& to,
                          OnRepeat on_repeat);

}  // namespace asof
