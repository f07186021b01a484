#include "pg/storage/log_state.h"

namespace asof::pg {

std::vector<MergeCandidate> LogState::merge_candidates() const {
  std::vector<MergeCandidate> candidates;
  candidates.reserve(view.size());
  bool joins = false;
  for (const Entry& entry : entries) {
    // Merging across a write in flight would change which of two copies of a row wins.
    if (entry.status == Status::kInFlight) {
      joins = false;
    } else if (!entry.is_rewind()) {
      candidates.push_back({entry.segment->descriptor().bytes(), std::exchange(joins, true),
                            view[candidates.size()].hidden_share()});
    }
  }
  return candidates;
}

}  // namespace asof::pg
