// Copying tables to a bucket and back. Their definitions, manifests and pages are opaque here.
#pragma once

#include "core/archive/bucket.h"

namespace asof::archive {

struct SegmentSource {
  SegmentKey key;
  uint64_t bytes;  // about; for reporting progress
  // The result lasts until the next call.
  std::function<Bytes(uint32_t page)> read_page;
};

// What a run is to store.
struct Contents {
  Origin origin;
  int64_t taken_at = 0;
  std::string actor;
  std::vector<std::string> table_names;
  std::string tables;
  std::vector<SegmentSource> segments;
};

// Whether a database may add to a line of commits: it wrote the newest, or has been shown it.
bool may_extend(const std::optional<Commit>& newest, Origin origin, const KnownCommits& known);

struct Uploaded {
  Commit commit;
  std::vector<uint64_t> abandoned;  // objects of unfinished runs that it found no use for
};

// Uploads the segments that the surveyed bucket lacks, and commits.
Uploaded upload(Bucket& bucket, const KnownCommits& known, const Contents& contents,
                const Progress& progress);

// The `tables` that a commit was made of.
std::string download_tables(Bucket& bucket, const Commit& commit);

// Gives each page of a commit's segment to `add_page` in order, after checking its object.
void download_segment(Bucket& bucket, const Commit& commit, SegmentKey key,
                      const std::function<void(Bytes page)>& add_page);

}  // namespace asof::archive
