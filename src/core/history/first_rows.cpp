#include "core/history/first_rows.h"

namespace asof {

size_t FirstRows::emit(std::span<const FirstRowRequest> requests, Seek order,
                       std::vector<size_t>* found) {
  const auto find = [&](Lookup& lookup, std::span<Probe> probes,
                        std::span<const FirstRowRequest> group) {
    for (size_t i = 0; i < probes.size(); ++i) {
      const Window& window = group[i].window;
      probes[i].key = group[i].key;
      probes[i].bound = order == Seek::kCeiling ? window.first() : window.last();
    }
    lookup.find(probes, order);
  };
  return groups_.answer(requests, found, find, [&](Probe& probe, const FirstRowRequest& request) {
    // The row with the last version may be before the window, and another in it.
    if (order == Seek::kLastVersion &&
        (probe.is_undecided ||
         (probe.member != nullptr && probe.stamp.checkpoint < request.window.checkpoints.min))) {
      scan_.start(
          probe.key,
          {.window = request.window, .as_of = std::nullopt, .by_version = true, .backward = true});
      return scan_.emit_first();
    }
    if (probe.member == nullptr || !request.window.contains(probe.stamp)) {
      return false;
    }
    output_.emit(*probe.member, probe.block(), probe.row, probe.key);
    return true;
  });
}

}  // namespace asof
