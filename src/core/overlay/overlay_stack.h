#pragma once

#include "core/overlay/stripe.h"
#include "core/segment/amendments.h"

namespace asof {

// The overlays on one segment, resolved a stripe at a time as readers come to it.
class OverlayStack final : public Amendments {
 public:
  // Throws if the values cannot be read as `layout`. `earlier` is null, or another stack on the
  // same segment, whose work is shared where the overlays agree. None may reach past
  // `segment_rows`.
  OverlayStack(Overlays overlays, const Layout& layout, const OverlayStack* earlier = nullptr,
               int64_t segment_rows = kHighest);

  const Overlays& overlays() const { return overlays_; }
  int64_t bytes() const { return bytes_; }
  // May count a row twice.
  int64_t deletions() const { return deletions_; }
  // The SegmentFlags of any of them.
  uint32_t segment_flags() const { return segment_flags_; }

  // Null if no overlay reaches the stripe. It lasts until the NodeCache is trimmed.
  Stripe* stripe(PageStore& store, int64_t number) {
    Slot* slot = static_cast<size_t>(number) < slots_.size() ? slots_[number].get() : &no_slot();
    if (slot == nullptr || (!slot->loaded && !slot->overlays.empty())) [[unlikely]] {
      slot = &load(store, number);
    }
    if (slot->loaded) {
      slot->loaded->mark_used();
    }
    return slot->loaded.get();
  }
  // Calls `visit(first row, stripe)` for each, which stays loaded for the call.
  void for_each_stripe(PageStore& store, const std::function<void(int64_t, const Stripe&)>& visit);

  bool is_deleted(PageStore& store, int64_t row) {
    const Stripe* found = deletions_ > 0 ? stripe(store, stripe_of(row)) : nullptr;
    return found != nullptr && found->deleted().contains(offset_of(row));
  }
  int64_t first_kept(PageStore& store, int64_t row, int64_t end) override;
  bool mark_deleted(PageStore& store, int64_t first, uint32_t count,
                    std::vector<uint64_t>& bits) override;
  // An overlaid row is not weak: a copy that was in flight when it was changed must not replace it.
  uint8_t flags(PageStore& store, int64_t row, uint8_t stored) override {
    const bool may_differ = sets_flags_ || (stored & kWeak) != 0;
    const Stripe* found = may_differ ? stripe(store, stripe_of(row)) : nullptr;
    if (found == nullptr || !found->overlaid().contains(offset_of(row))) {
      return stored;
    }
    return (sets_flags_ ? overlaid_flags(store, *found, row, stored) : stored) & ~kWeak;
  }

 private:
  struct Slot {
    Overlays overlays;  // that reach the stripe
    std::shared_ptr<Stripe> loaded;
  };

  static Slot& no_slot();
  static uint8_t overlaid_flags(PageStore& store, const Stripe& stripe, int64_t row,
                                uint8_t stored);
  Overlays overlays_in(int64_t stripe) const;
  Slot& load(PageStore& store, int64_t number);

  Overlays overlays_;
  std::vector<std::shared_ptr<Slot>> slots_;  // null until needed
  int64_t bytes_ = 0;
  int64_t deletions_ = 0;
  bool sets_flags_ = false;
  uint32_t segment_flags_ = 0;
};

// Reads values from overlays, keeping the last few blocks at hand. The owner calls release().
class OverlayValues {
 public:
  // The cell borrows from `arena`.
  Cell read(PageStore& store, ValuePlace place, ColumnKind kind, Arena& arena);
  void release(PageStore& store) {
    for (HeldBlock& block : blocks_) {
      block.release(store);
    }
  }

 private:
  std::vector<HeldBlock> blocks_;
  size_t next_replaced_ = 0;
};

// Whether it still changes anything, now that the layout may have lost columns.
bool has_live_field(const Descriptor& overlay, const Layout& layout);

// One overlay that does what these do in turn, less what deletions and dropped columns have made
// pointless. They have one target. Empty if nothing is left.
std::optional<Descriptor> merge_overlays(const Overlays& overlays, const Layout& layout,
                                         PageStore& store);

}  // namespace asof
