#include "core/history/state_scan.h"

#include "core/history/summary.h"

namespace asof {

bool StateScan::serves(const View& view, const Selection& selection, const Output& output) {
  return selection.any_order && selection.as_of && !selection.with_tombstones &&
         !output.wants_neighbours() && last_restored(view) <= selection.as_of;
}

bool StateScan::take_chunk() {
  const std::span<const StateChunks::Floor> floors = chunks_.next();
  live_.resize(floors.size());
  const bool tests_window = !window_.covers(view_.window());
  size_t count = 0;
  for (const StateChunks::Floor& floor : floors) {
    live_[count] = {floor.rank, floor.row};
    // Without a branch, which could not be predicted.
    const bool is_live = (static_cast<int>(floor.is_hidden) | (floor.flags & kTombstone)) == 0;
    count += static_cast<size_t>(tests_window ? is_live && window_.contains(floor.stamp) : is_live);
  }
  live_.resize(count);
  emitted_ = 0;
  return !floors.empty();
}

void StateScan::emit_from_one_block() {
  const std::span<const Place> rest = std::span(live_).subspan(emitted_);
  const View::Member& member = view_[rest.front().rank];
  member.segment->hold_row(store_, rest.front().row, block_);
  const int64_t first = block_.first_row();
  const int64_t end = first + block_->rows();
  std::array<uint32_t, RowRun::kMaxRows> rows;
  const size_t most = std::min(rows.size(), rest.size());
  size_t count = 0;
  for (; count < most && rest[count].rank == rest.front().rank && rest[count].row < end; ++count) {
    rows[count] = rest[count].row - first;
  }
  emitted_ += output_.emit_run(member, block_, {rows.data(), count});
}

bool StateScan::emit() {
  bool more = true;
  while (more && output_.room() > 0) {
    if (emitted_ < live_.size()) {
      emit_from_one_block();
    } else {
      more = take_chunk();
    }
  }
  block_.release(store_);
  return more;
}

}  // namespace asof
