#include "core/history/scan.h"

#include <algorithm>

namespace asof {

void Scan::start(std::span<const KeyRange> ranges, const Selection& selection,
                 std::span<const Interval> checkpoints) {
  selection_ = selection;
  checkpoints_ = checkpoints;
  ranges_ = selection.window.overlaps(view_.window()) ? ranges : ranges.first(0);
  exact_ = !ranges.empty() && ranges.front().exact;
  in_range_ = false;
}

void Scan::read_floors(int64_t checkpoint) {
  if (!floors_) {
    floors_.emplace(view_, store_, output_);
  }
  std::array<FloorRequest, Lookup::kGroupSize> requests;
  while (!ranges_.empty() && output_.room() > 0) {
    const size_t count = std::min(requests.size(), ranges_.size());
    for (size_t i = 0; i < count; ++i) {
      requests[i] = {ranges_[i].lower, checkpoint};
    }
    ranges_ = ranges_.subspan(
        floors_->emit({requests.data(), count}, {selection_.with_tombstones, selection_.window}));
  }
}

template <class Engine, class Start>
void Scan::read_each(std::optional<Engine>& engine, Start start) {
  if (!engine) {
    engine.emplace(view_, store_, output_);
  }
  while (output_.room() > 0 && (in_range_ || !ranges_.empty())) {
    if (!in_range_) {
      store_.poll();
      if (!checkpoints_.empty()) {
        selection_.window.checkpoints = checkpoints_[checkpoints_.size() - ranges_.size()];
      }
      start(*engine, ranges_.front());
      ranges_ = ranges_.subspan(1);
    }
    in_range_ = engine->emit();
  }
}

Adjacency Scan::adjacency() const {
  const Window& all = view_.window();
  const Window& wanted = selection_.window;
  if (selection_.as_of || selection_.by_version || !checkpoints_.empty() ||
      !wanted.versions.covers(all.versions) ||
      (output_.has_filter() && (exact_ || !range_scan_->merges()))) {
    return {};
  }
  return {selection_.backward ? -1 : 1, wanted.checkpoints.min <= all.checkpoints.min,
          wanted.checkpoints.max >= all.checkpoints.max};
}

size_t Scan::read(size_t max_rows) {
  if (!in_range_ && ranges_.empty()) {
    return 0;
  }
  output_.begin_batch(max_rows);
  if (exact_ && selection_.as_of) {
    read_floors(*selection_.as_of);
  } else if (exact_) {
    read_each(key_scan_,
              [&](KeyScan& scan, const KeyRange& range) { scan.start(range.lower, selection_); });
  } else {
    read_each(range_scan_,
              [&](RangeScan& scan, const KeyRange& range) { scan.start(range, selection_); });
  }
  return output_.end_batch(output_.projection().validity ? adjacency() : Adjacency{});
}

}  // namespace asof
