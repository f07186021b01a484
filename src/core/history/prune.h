#pragma once

#include "core/history/view.h"

namespace asof {

// Writes overlays that delete what no answer at or above the horizon needs: a key's rows before it,
// but for the last, and that too if it is a tombstone whose next row is not restored.
std::vector<Descriptor> write_prune(const View& view, int64_t horizon, PageStore& store);

// Whether that would delete the same stored rows from both.
bool prunes_alike(const View& a, const View& b, int64_t horizon);

// Whether two results of write_prune() delete the same rows of the segment with this nonce.
bool delete_alike(std::span<const Descriptor> a, std::span<const Descriptor> b, uint64_t segment,
                  const Layout& layout, PageStore& store);

}  // namespace asof
