// A rewind hides the rows after a checkpoint by giving each earlier segment a cut (view.h).
// Merges then leave those rows out.
#pragma once

#include "core/history/view.h"

namespace asof {

int64_t count_hidden_rows(const View& view, PageStore& store);

// The highest checkpoint of any row, of which the view's window is only a bound after a rewind.
std::optional<int64_t> find_last_checkpoint(const View& view, PageStore& store);

// The checkpoint of some restored row after `checkpoint`, if the table has one.
std::optional<int64_t> find_restored_after(const View& view, PageStore& store, int64_t checkpoint);

}  // namespace asof
