#include "core/history/key_slices.h"

namespace asof {
namespace {

// Any byte string will do as a boundary, and only very unusual keys first differ later than this.
constexpr size_t kMaxBoundarySize = 256;

}  // namespace

std::vector<std::string> slice_boundaries(const View& view, PageStore& store, size_t slices) {
  std::vector<std::string> boundaries;
  const int64_t step = view.stored_rows() / static_cast<int64_t>(slices) + 1;
  for (int64_t number = step; number < view.stored_rows(); number += step) {
    NodeCache::instance().trim();
    const View::Member& member = view.member_of_row(number);
    const BlockRef block = member.segment->block_of_row(store, number - member.first_number);
    boundaries.emplace_back(block.zone->fence_key(block.slot).substr(0, kMaxBoundarySize));
  }
  std::ranges::sort(boundaries);
  boundaries.erase(std::unique(boundaries.begin(), boundaries.end()), boundaries.end());
  return boundaries;
}

}  // namespace asof
