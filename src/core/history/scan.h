#pragma once

#include "core/history/floors.h"
#include "core/history/key_scan.h"
#include "core/history/range_scan.h"

namespace asof {

// Reads a selection from some key ranges, choosing the way that suits them.
// It holds no page between calls.
class Scan {
 public:
  Scan(const View& view, PageStore& store, Projection projection, RowSink& sink)
      : view_(view), store_(store), output_(view, store, std::move(projection), sink) {}

  void set_filter(RunFilter* filter) { output_.set_filter(filter); }

  // The ranges are all exact or all not, do not overlap, and last as long as the scan.
  // They are read in the order given. Exact ones that are not read as of a checkpoint may each
  // have `checkpoints` of their own, within those of the selection; a key may then come again.
  void start(std::span<const KeyRange> ranges, const Selection& selection,
             std::span<const Interval> checkpoints = {});
  // Sends up to `max_rows` rows to the sink and returns their count, which is 0 only at the end.
  size_t read(size_t max_rows);

 private:
  void read_floors(int64_t checkpoint);
  template <class Engine, class Start>
  void read_each(std::optional<Engine>& engine, Start start);
  Adjacency adjacency() const;

  const View& view_;
  PageStore& store_;
  Output output_;
  Selection selection_;
  std::span<const KeyRange> ranges_;       // not yet started
  std::span<const Interval> checkpoints_;  // empty, or for all the ranges
  bool exact_ = false;
  bool in_range_ = false;
  std::optional<Floors> floors_;
  std::optional<KeyScan> key_scan_;
  std::optional<RangeScan> range_scan_;
};

}  // namespace asof
