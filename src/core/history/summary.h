// Exact facts about a view, where rewinds and deletions have left its descriptors only bounds.
#pragma once

#include "core/history/view.h"

namespace asof {

// The stored rows that are deleted, or after their segment's cut.
int64_t count_hidden_rows(const View& view, PageStore& store);

// From the lowest checkpoint of any row to the highest. Empty if there is no row.
Interval find_checkpoints(const View& view, PageStore& store);

// No restored row is after this checkpoint. Empty if there is none at all.
std::optional<int64_t> last_restored(const View& view);

// The checkpoint of some restored row after `checkpoint`, if the table has one.
std::optional<int64_t> find_restored_after(const View& view, PageStore& store, int64_t checkpoint);

}  // namespace asof
