#include "core/history/probe_groups.h"

namespace asof {

void ProbeGroups::prefetch_cells(std::span<const Probe> probes) const {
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

}  // namespace asof
