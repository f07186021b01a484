#include "core/replication/looks.h"

#include <algorithm>

namespace asof {

bool SourceSnapshot::sees(uint32_t xid) const {
  return precedes(xid, end) && std::ranges::find(running, xid) == running.end();
}

void Looks::note_look(SourceSnapshot snapshot) {
  std::erase_if(unseen_, [&](uint32_t xid) { return snapshot.sees(xid); });
  latest_ = std::move(snapshot);
}

void Looks::vouch() {
  vouching_ = latest_;
  if (unseen_.empty()) {
    first_unproven_.reset();
  }
}

void Looks::note_applied(uint32_t xid, Lsn commit) {
  if (!has_seen(xid)) {
    unseen_.push_back(xid);
  }
  if (first_unproven_ || !vouches_for(xid)) {
    newest_unproven_ = has_unproven_since(xid) ? newest_unproven_ : xid;
    first_unproven_ = first_unproven_.value_or(commit);
  }
}

bool Looks::has_unproven_since(uint32_t xid) const {
  return first_unproven_ && !precedes(newest_unproven_, xid);
}

}  // namespace asof
