#include "core/overlay/overlay_stack.h"

#include <algorithm>

namespace asof {
namespace {

// A segment's pages could not hold more rows than this many stripes have.
constexpr int64_t kMaxStripes = int64_t{1} << 27;
constexpr size_t kHeldOverlayBlocks = 8;

Interval stripes_of(const Segment& overlay) { return overlay.descriptor().window.checkpoints; }

}  // namespace

OverlayStack::OverlayStack(Overlays overlays, const Layout& layout, const OverlayStack* earlier,
                           int64_t segment_rows)
    : overlays_(std::move(overlays)) {
  int64_t last_stripe = -1;
  for (const std::shared_ptr<Segment>& overlay : overlays_) {
    const Descriptor& descriptor = overlay->descriptor();
    require_sound((descriptor.flags & kIsOverlay) != 0 && stripes_of(*overlay).max < kMaxStripes,
                  "an overlay's descriptor is wrong");
    require_sound(stripes_of(*overlay).max <= stripe_of(segment_rows - 1),
                  "an overlay reaches past its segment");
    last_stripe = std::max(last_stripe, stripes_of(*overlay).max);
    bytes_ += descriptor.bytes();
    segment_flags_ |= descriptor.flags;
    for (const OverlaidField& field : descriptor.overlay.fields) {
      if (const ColumnSpec* column = find_field(layout, field.column.id)) {
        require_same_type(field.column, *column);
      }
      deletions_ += field.column.id == kDeletionField.id ? field.rows : 0;
      sets_flags_ |= field.column.id == kFlagsField.id;
    }
  }
  slots_.resize(last_stripe + 1);
  if (earlier == nullptr) {
    return;
  }

  std::copy_n(earlier->slots_.begin(), std::min(slots_.size(), earlier->slots_.size()),
              slots_.begin());
  const auto forget = [&](const std::shared_ptr<Segment>& overlay) {
    const Interval stripes = stripes_of(*overlay).intersection({0, last_stripe});
    if (!stripes.empty()) {
      std::fill(slots_.begin() + stripes.min, slots_.begin() + stripes.max + 1, nullptr);
    }
  };
  const auto [here, there] = std::ranges::mismatch(overlays_, earlier->overlays_);
  std::for_each(here, overlays_.end(), forget);
  std::for_each(there, earlier->overlays_.end(), forget);
}

OverlayStack::Slot& OverlayStack::no_slot() {
  static Slot none;
  return none;
}

Overlays OverlayStack::overlays_in(int64_t stripe) const {
  Overlays reaching;
  std::ranges::copy_if(overlays_, std::back_inserter(reaching),
                       [&](const auto& overlay) { return stripes_of(*overlay).contains(stripe); });
  return reaching;
}

OverlayStack::Slot& OverlayStack::load(PageStore& store, int64_t number) {
  std::shared_ptr<Slot>& slot = slots_[number];
  if (!slot) {
    slot = std::make_shared<Slot>(Slot{overlays_in(number), nullptr});
  }
  if (!slot->overlays.empty()) {
    slot->loaded = std::make_shared<Stripe>(slot->overlays, store, number, slot->loaded);
  }
  return *slot;
}

void OverlayStack::for_each_stripe(PageStore& store,
                                   const std::function<void(int64_t, const Stripe&)>& visit) {
  for (int64_t number = 0; number < std::ssize(slots_); ++number) {
    store.poll();
    if (stripe(store, number) != nullptr) {
      const std::shared_ptr<Stripe> kept = slots_[number]->loaded;
      visit(number << kStripeBits, *kept);
    }
  }
}

int64_t OverlayStack::first_kept(PageStore& store, int64_t row, int64_t end) {
  while (row != end && is_deleted(store, row)) {
    const int64_t first = stripe_of(row) << kStripeBits;
    const auto stop = static_cast<int32_t>(std::clamp<int64_t>(end - first, -1, kStripeRows));
    row = first + stripe(store, stripe_of(row))
                      ->deleted()
                      .first_absent(static_cast<int32_t>(offset_of(row)), stop);
  }
  return row;
}

bool OverlayStack::mark_deleted(PageStore& store, int64_t first, uint32_t count,
                                std::vector<uint64_t>& bits) {
  if (deletions_ == 0) {
    return false;
  }
  const auto word_with = [&](int64_t row) {
    const Stripe* found = stripe(store, stripe_of(row));
    return found != nullptr ? found->deleted().word_with(offset_of(row)) : 0;
  };
  const auto shift = static_cast<unsigned>(first % 64);
  bits.resize((count + 63) / 64);
  uint64_t any = 0;
  for (uint32_t done = 0; done < count; done += 64) {
    uint64_t word = word_with(first + done) >> shift;
    if (shift + std::min(count - done, 64U) > 64) {
      word |= word_with(first + done + 64) << (64 - shift);
    }
    word &= ~uint64_t{0} >> (64 - std::min(count - done, 64U));
    any |= bits[done / 64] = word;
  }
  return any != 0;
}

uint8_t OverlayStack::overlaid_flags(PageStore& store, const Stripe& stripe, int64_t row,
                                     uint8_t stored) {
  const std::optional<ValuePlace> place = stripe.find_value(kFlagsField.id, offset_of(row));
  if (!place) {
    return stored;
  }
  HeldBlock block;
  const uint32_t there = place->overlay->hold_row(store, place->row, block);
  Arena unused;
  const Cell flags =
      place->overlay->cell(store, *block, value_column(kFlagsField.kind), there, unused);
  block.release(store);
  return static_cast<uint8_t>(flags.integer());
}

Cell OverlayValues::read(PageStore& store, ValuePlace place, ColumnKind kind, Arena& arena) {
  blocks_.resize(kHeldOverlayBlocks);
  auto block = std::ranges::find_if(
      blocks_, [&](const HeldBlock& held) { return held.holds(*place.overlay, place.row); });
  if (block == blocks_.end()) {
    block = blocks_.begin() + static_cast<ptrdiff_t>(next_replaced_++ % blocks_.size());
  }
  const uint32_t row = place.overlay->hold_row(store, place.row, *block);
  const Cell cell = place.overlay->cell(store, **block, value_column(kind), row, arena);
  return kind == ColumnKind::kBytes && !cell.is_null() ? Cell::of_bytes(arena.copy(cell.bytes()))
                                                       : cell;
}

bool has_live_field(const Descriptor& overlay, const Layout& layout) {
  return std::ranges::any_of(overlay.overlay.fields, [&](const OverlaidField& field) {
    return find_field(layout, field.column.id) != nullptr;
  });
}

std::optional<Descriptor> merge_overlays(const Overlays& overlays, const Layout& layout,
                                         PageStore& store) {
  std::optional<OverlayWriter> writer;
  const auto add = [&](const ColumnSpec& field, int64_t row, Cell value) {
    if (!writer) {
      writer.emplace(overlays.front()->descriptor().overlay.target, store);
    }
    writer->add(field, row, value);
  };
  OverlayValues values;
  Arena arena;
  OverlayStack(overlays, layout).for_each_stripe(store, [&](int64_t first, const Stripe& stripe) {
    stripe.deleted().for_each([&](uint32_t offset) { add(kDeletionField, first + offset, {}); });
    for (const uint32_t id : stripe.fields()) {
      const ColumnSpec* field = find_field(layout, id);
      stripe.overlaid().for_each([&](uint32_t offset) {
        if (field == nullptr || stripe.deleted().contains(offset)) {
          return;
        }
        if (const std::optional<ValuePlace> place = stripe.find_value(id, offset)) {
          add(*field, first + offset, values.read(store, *place, field->kind, arena));
          arena.reset();
        }
      });
    }
  });
  values.release(store);
  if (!writer) {
    return std::nullopt;
  }
  Descriptor merged = writer->finish();
  merged.first_write = overlays.front()->descriptor().first_write;
  merged.last_write = overlays.back()->descriptor().last_write;
  return merged;
}

}  // namespace asof
