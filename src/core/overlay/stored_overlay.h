// An overlay on a segment is itself stored as a segment, with an integer and a bytes column.
//
// The target's rows are cut into stripes, so that a reader loads only the coverage that it needs.
// Each key is a stripe's number and a field's id, big-endian. Its rows are the field's values in
// the order of their offsets, and then the coverage: a portable Roaring bitmap, or NULL for the
// same as the field before. A row's checkpoint is the stripe's number, and its version its own
// number.
#pragma once

#include "core/overlay/overlay.h"
#include "core/segment/segment.h"
#include "core/segment/segment_writer.h"

namespace asof {

constexpr int kStripeBits = 16;
constexpr uint32_t kStripeRows = 1U << kStripeBits;

inline int64_t stripe_of(int64_t row) { return row >> kStripeBits; }
inline uint32_t offset_of(int64_t row) { return row & (kStripeRows - 1); }

// Two fields that are not columns. The first has coverage but no values.
constexpr ColumnSpec kDeletionField{0, ColumnKind::kInteger, 0};
constexpr ColumnSpec kFlagsField{UINT32_MAX, ColumnKind::kInteger, 0};

const Layout& overlay_layout();
inline std::shared_ptr<Segment> open_overlay(Descriptor overlay) {
  return std::make_shared<Segment>(std::move(overlay), overlay_layout());
}
// The column of that layout that holds values of a kind.
inline uint32_t value_column(ColumnKind kind) { return static_cast<uint32_t>(kind); }

// Null unless the id is that of a column in the layout, or of one of the two fields above.
const ColumnSpec* find_field(const Layout& layout, uint32_t id);

// Sorts as OverlayWriter wants its cells, short of their offsets.
void append_stripe_key(std::string& key, int64_t stripe, uint32_t field);

class OverlayWriter {
 public:
  // `target` is a segment's nonce.
  OverlayWriter(uint64_t target, PageStore& store);

  // Cells come in the order of (stripe, field's id, row), and there is at least one.
  void add(const ColumnSpec& field, int64_t row, Cell value = {}) {
    if (field.id == kDeletionField.id && field_.id == field.id && stripe_of(row) == stripe_) {
      offsets_.push_back(offset_of(row));
    } else {
      add_slowly(field, row, value);
    }
  }
  Descriptor finish();

 private:
  void add_slowly(const ColumnSpec& field, int64_t row, Cell value);
  void write_row(uint32_t column, Cell cell);
  void close_field();

  SegmentWriter writer_;
  OverlaySummary summary_;
  uint32_t flags_ = kIsOverlay;
  int64_t rows_ = 0;
  int64_t stripe_ = -1;
  ColumnSpec field_{};
  std::string key_;
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> previous_offsets_;  // of the field before, in this stripe
};

// One stripe of a stored overlay.
struct StoredStripe {
  std::vector<FieldId> fields;
  std::vector<Bitmap> coverage;
  std::vector<int64_t> first_values;  // for each field, the overlay's row with the value of rank 0
  size_t memory = 0;                  // of the coverage
};

StoredStripe read_stripe(Segment& overlay, PageStore& store, int64_t stripe);

}  // namespace asof
