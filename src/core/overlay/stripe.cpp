#include "core/overlay/stripe.h"

#include <algorithm>
#include <map>

namespace asof {

void OffsetSet::insert(const Bitmap& offsets) {
  words_.resize(kStripeRows / 64);
  offsets.for_each_batch([&](std::span<const uint32_t> batch) {
    require_sound(batch.back() < kStripeRows, "an overlay covers a row outside its stripe");
    for (const uint32_t offset : batch) {
      words_[offset / 64] |= uint64_t{1} << (offset % 64);
    }
  });
}

int32_t OffsetSet::first_absent(int32_t offset, int32_t end) const {
  if (offset < end) {
    for (; offset < end; offset = (offset | 63) + 1) {
      if (const uint64_t ahead = ~word_with(offset) >> (offset % 64); ahead != 0) {
        return std::min(offset + std::countr_zero(ahead), end);
      }
    }
    return end;
  }
  for (; offset > end; offset = (offset & ~63) - 1) {
    if (const uint64_t behind = ~word_with(offset) << (63 - offset % 64); behind != 0) {
      return std::max(offset - std::countl_zero(behind), end);
    }
  }
  return end;
}

Stripe::Stripe(const Overlays& overlays, PageStore& store, int64_t number,
               std::shared_ptr<Stripe>& owner)
    : owner_(owner) {
  std::vector<Overlay> covering;
  std::map<uint32_t, std::vector<ValuePlace>> first_values;
  size_t coverage_bytes = 0;
  for (size_t place = 0; place < overlays.size(); ++place) {
    StoredStripe stored = read_stripe(*overlays[place], store, number);
    for (size_t i = 0; i < stored.fields.size(); ++i) {
      const auto id = static_cast<uint32_t>(stored.fields[i]);
      (id == kDeletionField.id ? deleted_ : overlaid_).insert(stored.coverage[i]);
      if (id != kDeletionField.id) {
        first_values.try_emplace(id, overlays.size()).first->second[place] = {
            overlays[place].get(), stored.first_values[i]};
      }
    }
    coverage_bytes += stored.memory;
    covering.emplace_back(static_cast<int64_t>(place), std::move(stored.fields),
                          std::move(stored.coverage));
  }
  size_t bytes = sizeof(Stripe) + deleted_.bytes() + overlaid_.bytes();
  bool keeps_coverage = false;
  for (auto& [id, places] : first_values) {
    FieldResolver resolver(covering, static_cast<FieldId>(id));
    Field& field = fields_.emplace_back(Field{id, std::move(places), std::nullopt, {}});
    if (resolver.candidates() > 1 && overlays.size() < Listed::kNone) {
      field.winners = list_winners(resolver);
    } else {
      field.resolver = std::move(resolver);
      keeps_coverage = true;
    }
    bytes += sizeof(Field) + overlays.size() * sizeof(ValuePlace) +
             field.winners.size() * sizeof(Listed);
  }
  account(bytes + overlaid_below_.size() * sizeof(uint32_t) +
          (keeps_coverage ? coverage_bytes : 0));
  enter_cache();
}

std::vector<Stripe::Listed> Stripe::list_winners(const FieldResolver& resolver) {
  if (overlaid_below_.empty()) {
    overlaid_below_.push_back(0);
    for (uint32_t offset = 0; offset < kStripeRows; offset += 64) {
      overlaid_below_.push_back(overlaid_below_.back() +
                                std::popcount(overlaid_.word_with(offset)));
    }
  }
  std::vector<Listed> winners(overlaid_below_.back());
  resolver.for_each_oldest_first([&](uint32_t offset, FieldResolver::Winner cell) {
    winners[rank_among_overlaid(offset)] = {static_cast<uint16_t>(cell.place),
                                            static_cast<uint16_t>(cell.rank)};
  });
  return winners;
}

std::vector<uint32_t> Stripe::fields() const {
  std::vector<uint32_t> ids;
  std::ranges::transform(fields_, std::back_inserter(ids), &Field::id);
  return ids;
}

std::optional<ValuePlace> Stripe::find_value(uint32_t field, uint32_t offset) const {
  if (!overlaid_.contains(offset)) {
    return std::nullopt;
  }
  const auto found = std::ranges::lower_bound(fields_, field, {}, &Field::id);
  if (found == fields_.end() || found->id != field) {
    return std::nullopt;
  }
  std::optional<FieldResolver::Winner> winner;
  if (found->resolver) {
    winner = found->resolver->resolve(offset);
  } else if (const Listed listed = found->winners[rank_among_overlaid(offset)];
             listed.place != Listed::kNone) {
    winner = {listed.place, listed.rank};
  }
  if (!winner) {
    return std::nullopt;
  }
  const ValuePlace first = found->first_values[winner->place];
  return ValuePlace{first.overlay, first.row + winner->rank};
}

}  // namespace asof
