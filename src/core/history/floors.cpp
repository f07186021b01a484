#include "core/history/floors.h"

namespace asof {

size_t Floors::emit(std::span<const FloorRequest> requests, const Test& test,
                    std::vector<size_t>* found) {
  const auto find = [&](Lookup& lookup, std::span<Probe> probes,
                        std::span<const FloorRequest> group) {
    for (size_t i = 0; i < probes.size(); ++i) {
      probes[i].key = group[i].key;
      probes[i].bound = {group[i].checkpoint, kHighest};
    }
    lookup.find(probes, Seek::kFloor);
    if (view_.has_restored()) {
      for (Probe& probe : probes) {
        probe.bound = kFirstStamp;
      }
      lookup.find_missing(probes, Seek::kCeiling);
    }
  };
  return groups_.answer(requests, found, find, [&](Probe& probe, const FloorRequest& request) {
    const Stamp bound{request.checkpoint, kHighest};
    if (probe.member == nullptr || (probe.stamp > bound && (probe.flags & kRestored) == 0) ||
        (!test.with_tombstones && (probe.flags & kTombstone) != 0) ||
        !test.window.contains(probe.stamp)) {
      return false;
    }
    output_.emit(*probe.member, probe.block(), probe.row, probe.key, probe.stamp, probe.flags,
                 [&] { return Sequel::unknown(std::max(bound, probe.stamp)); });
    return true;
  });
}

}  // namespace asof
