// All that a reader knows of a segment before it reads a page. It is stored in the log, as
//
//   SegmentSummary, the count of columns (4 bytes), a ColumnSpec for each,
//   for an overlay: its target, the count of fields (4 bytes), an OverlaidField for each,
//   with kHasSidecars: their count (4 bytes), and for each its index, its size (4 bytes) and
//   itself, the inlined bytes
#pragma once

#include "core/segment/key_sketch.h"
#include "core/segment/page_store.h"
#include "core/segment/row.h"

namespace asof {

// Covers descriptors and all that they lead to: nodes, filters, blocks and values.
constexpr uint32_t kSegmentFormat = 1;

// A byte string on consecutive pages of a segment, or inlined in its descriptor.
struct Extent {
  static constexpr uint32_t kInlined = UINT32_MAX;

  uint32_t page = 0;
  uint32_t size = 0;
  PageHint hint;  // of the first page; with kInlined, `block` is the offset
};

enum SegmentFlag : uint32_t {
  kHasRestored = 1,
  kMayRepeat = 2,  // holds rows that were not checked against those of other segments
  kIsOverlay = 4,
  kSetsRestored = 8,  // an overlay that marks some row as restored
  kHasWideValues = 16,
  kHasSidecars = 32,  // set by encode()
};

struct SegmentSummary {
  uint32_t format = kSegmentFormat;
  uint32_t flags = 0;
  uint64_t nonce = 0;  // random: tells segments apart even where a restore reuses ids
  // The sequence numbers of the writes that it holds. The last one ranks it among segments.
  int64_t first_write = 0;
  int64_t last_write = 0;
  int64_t id = 0;  // names its pages; 0 if it has none
  int64_t rows = 0;
  int64_t keys = 0;
  int64_t blocks = 0;
  int64_t page_bytes = 0;
  Window window = Window::none();
  int64_t last_restored = kLowest;  // the highest checkpoint of a restored row
  uint64_t key_signature = 0;
  uint32_t pages = 0;
  Extent root;
  KeySketch sketch;
};

struct OverlaidField {
  ColumnSpec column;
  int64_t rows;
};

struct OverlaySummary {
  uint64_t target = 0;                // the nonce of the segment that it changes
  std::vector<OverlaidField> fields;  // by id
};

// A segment's or an overlay's share of a secondary index (core/index/sidecar.h).
struct Sidecar {
  uint64_t index;          // the index's signature
  std::string descriptor;  // encoded

  bool empty() const { return descriptor.empty(); }  // no row has an indexed value
  int64_t id() const;                                // of its pages, or 0
  bool operator==(const Sidecar&) const = default;
};

struct Descriptor : SegmentSummary {
  std::vector<ColumnSpec> columns;
  OverlaySummary overlay;  // with kIsOverlay
  std::string inlined;
  // The only thing that a later manifest may change while the nonce stays the same.
  std::vector<Sidecar> sidecars{};

  // Null if it has none for the index.
  const Sidecar* find_sidecar(uint64_t index) const {
    const auto found = std::ranges::find(sidecars, index, &Sidecar::index);
    return found != sidecars.end() ? &*found : nullptr;
  }
  bool is_encoded_in(Bytes encoded) const;

  // What users know it by. Ids and sequence numbers are drawn from one counter.
  int64_t number() const { return id != 0 ? id : last_write; }
  // The space that it takes, pages and all, without its sidecars.
  int64_t bytes() const;

  std::string encode() const;
  static SegmentSummary summary_of(Bytes encoded);
  static Descriptor decode(Bytes encoded);
};

// Throws unless `found` is a format that this release reads.
void require_format(const char* what, uint32_t found, uint32_t current);

}  // namespace asof
