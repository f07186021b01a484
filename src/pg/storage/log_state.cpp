#include "pg/storage/log_state.h"

namespace asof::pg {

std::vector<MergeCandidate> LogState::merge_candidates() const {
  std::vector<MergeCandidate> candidates = view.merge_candidates();
  size_t rank = 0;
  bool joins = false;
  for (const Entry& entry : entries) {
    // Merging across a write in flight would change which of two copies of a row wins.
    if (entry.status == Status::kInFlight) {
      joins = false;
    } else if (!entry.is_rewind()) {
      candidates[rank++].joins_previous = std::exchange(joins, true);
    }
  }
  return candidates;
}

}  // namespace asof::pg
