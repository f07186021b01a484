// Which objects the commits of a surveyed bucket need, and deleting the others.
#pragma once

#include "core/archive/bucket.h"

namespace asof::archive {

// Reads every commit, gives the sound ones to `visit`, and reports each that is damaged and each
// object that one needs and the bucket lacks. Returns the objects that nothing needs, in order:
// none if a damaged commit leaves that in doubt.
std::vector<uint64_t> audit(Bucket& bucket, const std::function<void(const Commit&)>& visit,
                            const Report& report);

// Deletes the commits made at or before `cutoff`, except the newest, and then the objects that
// neither a kept commit nor a run in progress needs. Deletes nothing unless every commit can be
// read and the newest has all its objects. Returns the objects deleted.
std::vector<uint64_t> reclaim(Bucket& bucket, int64_t cutoff, const Progress& progress);

}  // namespace asof::archive
