#pragma once

#include "core/history/merge_policy.h"
#include "core/history/view.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// A manifest, read.
struct LoadedManifest {
  struct Listed {
    std::shared_ptr<Segment> segment;
    int64_t cut;
  };
  int64_t generation = 0;  // 0 stands for none
  uint64_t nonce = 0;
  std::vector<Interval> open = {{1, kHighest}};
  std::vector<Listed> segments;
  int64_t rewinds = 0;
};

// A table's log under one snapshot.
struct LogState {
  enum class Status {
    kInManifest,
    kCommitted,
    kOwn,
    kInFlight,  // another transaction's, which the snapshot does not see and which has not aborted
  };

  struct Entry {
    int64_t sequence;
    Status status;
    std::shared_ptr<Segment> segment;  // null for a rewind, and may be null in flight
    TransactionId writer = InvalidTransactionId;
    // In flight: the log's next row is in flight too.
    bool adjoins_next = false;
    // Committed: what lets the next reading take it from here, without visiting the heap.
    ItemPointerData tid{};
    int64_t replaces_from = 0;
    // For a rewind, its checkpoint. For a segment, the lowest of the rewinds after it.
    int64_t cut = kHighest;

    bool is_rewind() const { return status != Status::kInFlight && !segment; }
  };

  std::shared_ptr<const LoadedManifest> manifest;
  std::vector<Entry> entries;  // by sequence
  View view;                   // the segments not in flight
  int64_t rewinds = 0;
  int64_t next_sequence = 1;  // above every one seen
  // Rows of the log that a new manifest would spare readers.
  size_t clutter = 0;
  bool has_newer_manifest = false;

  bool is_cluttered() const { return clutter >= 16; }
  // For each entry of the view.
  std::vector<MergeCandidate> merge_candidates() const;
  bool is_merge_due() const { return is_cluttered() || plan_merge(merge_candidates()); }
  // Whether writers outpace merging.
  bool is_merging_behind() const { return view.size() > 8 * kMaxMergeInputs; }
};

}  // namespace asof::pg
