// An overlay gives new values to some (row offset, field) cells. Its owner keeps the values: a
// field's are in the order of its coverage, so a cell's value sits at its offset's rank.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/overlay/bitmap.h"

namespace asof {

using FieldId = int32_t;

// Stands in for a field whose values are obsolete, so that the others keep their places.
constexpr FieldId kTombstonedField = -2;

class FieldSet {
 public:
  explicit FieldSet(std::span<const FieldId> fields, const Poll& poll = never_cancel);

  bool contains(FieldId field) const;
  // A field other than the tombstone that was given more than once.
  std::optional<FieldId> repeated() const;

 private:
  std::vector<FieldId> sorted_;
};

class Overlay {
 public:
  // The coverage is one bitmap for all fields (dense) or one for each (sparse). Any other count,
  // or a field listed twice, throws Error::Kind::kCorrupt.
  Overlay(int64_t committed_version, std::vector<FieldId> fields, std::vector<Bitmap> coverage,
          const Poll& poll = never_cancel);

  int64_t committed_version() const { return committed_version_; }
  std::span<const FieldId> fields() const { return fields_; }
  // Null if the overlay has no values for the field.
  const Bitmap* coverage_of(FieldId field) const;

  void tombstone(const FieldSet& obsolete, const Poll& poll = never_cancel);
  // An overlay without one is to be dropped.
  bool has_live_field() const;

 private:
  int64_t committed_version_;
  std::vector<FieldId> fields_;
  std::vector<Bitmap> coverage_;
};

// The overlays' places in a stable sort by version. It gives places, since the owner has values to
// move too.
std::vector<size_t> newest_last(std::span<const Overlay> overlays, const Poll& poll = never_cancel);

// The place of the first overlay that is newer than the next.
std::optional<size_t> first_out_of_order(std::span<const Overlay> overlays);

// Finds the overlay that holds each cell of one field: the highest version, then the later place.
class FieldResolver {
 public:
  struct Winner {
    size_t place;
    uint32_t rank;

    bool operator==(const Winner&) const = default;
  };

  // The overlays may be in any order, and need not outlive this.
  FieldResolver(std::span<const Overlay> overlays, FieldId field, const Poll& poll = never_cancel);

  FieldId field() const { return field_; }
  // Empty where the base value stands.
  std::optional<Winner> resolve(uint32_t offset) const;
  // How many overlays have values for the field.
  size_t candidates() const { return newest_first_.size(); }
  // Calls `visit(offset, cell)` for each of their cells. The last call for an offset has its
  // winner.
  template <class Visit>
  void for_each_oldest_first(Visit visit) const {
    for (auto candidate = newest_first_.rbegin(); candidate != newest_first_.rend(); ++candidate) {
      Winner cell{candidate->place, 0};
      candidate->coverage.for_each_batch([&](std::span<const uint32_t> offsets) {
        for (const uint32_t offset : offsets) {
          visit(offset, cell);
          ++cell.rank;
        }
      });
    }
  }

 private:
  struct Candidate {
    size_t place;
    Bitmap coverage;
  };

  FieldId field_;
  std::vector<Candidate> newest_first_;
};

}  // namespace asof
