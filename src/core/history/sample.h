#pragma once

#include "core/history/output.h"

namespace asof {

// Emits the stored row with this number, counting through the view's segments in order. It may be a
// row that a rewind hides, which is left out, or a copy that another segment's row hides, which is
// close enough for statistics.
void emit_stored_row(const View& view, PageStore& store, int64_t number, Output& output);

}  // namespace asof
