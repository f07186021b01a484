#pragma once

#include "core/overlay/stored_overlay.h"

namespace asof {

using Overlays = std::vector<std::shared_ptr<Segment>>;  // newest last

// Offsets in a stripe, as plain bits: a reader tests one for every row that it meets.
class OffsetSet {
 public:
  bool empty() const { return words_.empty(); }
  // The 64 bits among which is the offset's.
  uint64_t word_with(uint32_t offset) const { return empty() ? 0 : words_[offset / 64]; }
  bool contains(uint32_t offset) const { return (word_with(offset) >> (offset % 64) & 1) != 0; }
  void insert(uint32_t offset) {
    words_.resize(kStripeRows / 64);
    words_[offset / 64] |= uint64_t{1} << (offset % 64);
  }
  void insert(const Bitmap& offsets);

  // The first offset that is not in the set, from `offset` towards `end` in either direction; or
  // `end`.
  int32_t first_absent(int32_t offset, int32_t end) const;
  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t rest = words_[i]; rest != 0; rest &= rest - 1) {
        visit(static_cast<uint32_t>(64 * i + std::countr_zero(rest)));
      }
    }
  }
  size_t bytes() const { return words_.size() * sizeof(uint64_t); }

 private:
  std::vector<uint64_t> words_;
};

// Where an overlay keeps a value.
struct ValuePlace {
  Segment* overlay;
  int64_t row;
};

// What all the overlays on a segment say of one stripe of its rows.
class Stripe final : public Cached {
 public:
  // `owner` is where it is about to be put. The cache resets that to unload it.
  Stripe(const Overlays& overlays, PageStore& store, int64_t number,
         std::shared_ptr<Stripe>& owner);

  const OffsetSet& deleted() const { return deleted_; }
  // The rows with a new value in any field.
  const OffsetSet& overlaid() const { return overlaid_; }
  // Those that have values, in the order of their ids.
  std::vector<uint32_t> fields() const;
  std::optional<ValuePlace> find_value(uint32_t field, uint32_t offset) const;

 private:
  struct Listed {
    static constexpr uint16_t kNone = UINT16_MAX;

    uint16_t place = kNone;
    uint16_t rank = 0;
  };

  struct Field {
    uint32_t id;
    std::vector<ValuePlace> first_values;  // for each overlay
    // One of these two. Asking several overlays in turn would be slow, so their answers are listed,
    // for each row of overlaid_.
    std::optional<FieldResolver> resolver;
    std::vector<Listed> winners;
  };

  uint32_t rank_among_overlaid(uint32_t offset) const {
    return overlaid_below_[offset / 64] +
           std::popcount(overlaid_.word_with(offset) & ((uint64_t{1} << (offset % 64)) - 1));
  }
  std::vector<Listed> list_winners(const FieldResolver& resolver);

  void unload() override { owner_.reset(); }

  OffsetSet deleted_;
  OffsetSet overlaid_;
  std::vector<uint32_t> overlaid_below_;  // each of its words, if any field lists winners
  std::vector<Field> fields_;
  std::shared_ptr<Stripe>& owner_;
};

}  // namespace asof
