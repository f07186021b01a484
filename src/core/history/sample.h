#pragma once

#include "core/history/output.h"

namespace asof {

// Emits the stored row with this number, counting through the view's segments in order. A row that
// is deleted or rewound is left out, but not a copy that another segment's row hides.
void emit_stored_row(const View& view, PageStore& store, int64_t number, Output& output);

}  // namespace asof
