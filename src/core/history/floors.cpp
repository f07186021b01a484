#include "core/history/floors.h"

#include <algorithm>

namespace asof {

void Floors::find(std::span<Probe> probes, std::span<const FloorRequest> requests) {
  for (size_t i = 0; i < probes.size(); ++i) {
    probes[i].key = requests[i].key;
    probes[i].bound = {requests[i].checkpoint, kHighest};
  }
  lookup_.find(probes, Seek::kFloor);
  if (view_.has_restored()) {
    for (Probe& probe : probes) {
      probe.bound = kFirstStamp;
    }
    lookup_.find_missing(probes, Seek::kCeiling);
  }
}

void Floors::prefetch_cells(std::span<const Probe> probes) const {
  // The CPU tracks only so many misses at once.
  constexpr size_t kMaxColumns = 16;
  std::span<const uint32_t> columns = output_.projection().columns;
  columns = columns.first(std::min(columns.size(), kMaxColumns));
  for (const auto step : {&Segment::prefetch_code, &Segment::prefetch_value}) {
    for (const Probe& probe : probes) {
      if (probe.member != nullptr) {
        for (const uint32_t column : columns) {
          (*probe.member->segment.*step)(*probe.block(), column, probe.row);
        }
      }
    }
  }
}

size_t Floors::emit(std::span<const FloorRequest> requests, const Test& test,
                    std::vector<size_t>* found) {
  size_t answered = 0;
  while (answered < requests.size() && output_.room() > 0) {
    store_.poll();
    const size_t count = std::min({requests.size() - answered, output_.room(), Lookup::kGroupSize});
    probes_.resize(std::max(probes_.size(), count));
    const std::span<Probe> probes(probes_.data(), count);
    find(probes, requests.subspan(answered));
    prefetch_cells(probes);
    for (Probe& probe : probes) {
      if (output_.room() > 0) {
        const Stamp bound{requests[answered++].checkpoint, kHighest};
        if (probe.member != nullptr && (probe.stamp <= bound || (probe.flags & kRestored) != 0) &&
            (test.with_tombstones || (probe.flags & kTombstone) == 0) &&
            test.window.contains(probe.stamp)) {
          if (found != nullptr) {
            found->push_back(answered - 1);
          }
          output_.emit(*probe.member, probe.block(), probe.row, probe.key, probe.stamp, probe.flags,
                       [&] { return Sequel::unknown(std::max(bound, probe.stamp)); });
        }
      }
      probe.release(store_);
    }
  }
  return answered;
}

}  // namespace asof
