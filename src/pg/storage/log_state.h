#pragma once

#include "core/history/log_record.h"
#include "core/history/merge_policy.h"
#include "core/history/view.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// A Change, read.
struct LoadedChange {
  Trimming trimming;
  int64_t cut = kHighest;
  Overlays overlays;
};

// A Manifest, read.
struct LoadedManifest {
  struct Listed {
    std::shared_ptr<Segment> segment;
    int64_t cut;
  };
  int64_t generation = 0;  // 0 stands for none
  uint64_t nonce = 0;
  std::vector<Interval> open = {{1, kHighest}};
  std::vector<Listed> segments;
  Overlays overlays;
  Trimming trimming;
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
    // It has one of these two, or perhaps neither in flight.
    std::shared_ptr<Segment> segment = nullptr;
    std::shared_ptr<const LoadedChange> change = nullptr;
    TransactionId writer = InvalidTransactionId;
    // In flight: the log's next row is in flight too.
    bool adjoins_next = false;
    // Committed: what lets the next reading take it from here, without visiting the heap.
    ItemPointerData tid{};
    bool is_one_row = false;
    int64_t replaces_from = 0;
    int64_t cut = kHighest;  // the lowest of the rewinds after it
  };

  std::shared_ptr<const LoadedManifest> manifest;
  std::vector<Entry> entries;  // by sequence
  // These three leave out what is in flight.
  View view;
  Overlays overlays;  // also those whose segment has gone
  Trimming trimming;

  int64_t next_sequence = 1;  // above every one seen
  // Rows of the log that a new manifest would spare readers.
  size_t clutter = 0;
  bool has_newer_manifest = false;
  bool has_own_records = false;
  bool has_stray_overlays = false;

  // Works out the rest from the manifest and the records after it, which come newest first.
  // It shares what `earlier`, if there is one, has loaded.
  void assemble(std::vector<Entry> records, const Layout& layout, const LogState* earlier);

  bool is_cluttered() const { return clutter >= 16 || has_stray_overlays; }
  // Each statement reads past them until a new manifest closes them off.
  bool has_many_dead_rows() const { return clutter > view.size() + 64; }
  // Whether a change in flight has an overlay on the segment.
  bool is_being_changed(uint64_t nonce) const;
  // For each entry of the view.
  std::vector<MergeCandidate> merge_candidates() const;
  // All that has pages or may have: segments, overlays and their sidecars.
  std::vector<Descriptor> stored_segments() const;
  // Whether writers outpace merging.
  bool is_merging_behind() const { return view.size() > 8 * kMaxMergeInputs; }
};

// Null if none has the nonce.
std::shared_ptr<Segment> find_overlay(const Overlays& overlays, uint64_t nonce);

}  // namespace asof::pg
