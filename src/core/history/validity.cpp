#include "core/history/validity.h"

namespace asof {

void ValidityResolver::note(Bytes key, Stamp stamp, uint8_t flags, const Sequel& sequel) {
  rows_.push_back({keys_.copy(key), stamp, flags, sequel, std::nullopt});
}

void ValidityResolver::learn_from_neighbours(Adjacency adjacency) {
  for (size_t i = 1; i < rows_.size(); ++i) {
    Noted& earlier = rows_[adjacency.step > 0 ? i - 1 : i];
    Noted& later = rows_[adjacency.step > 0 ? i : i - 1];
    if (earlier.key == later.key) {
      earlier.sequel = Sequel::known(later.stamp.checkpoint);
      later.is_first = false;
      continue;
    }
    if (adjacency.to_last) {
      earlier.sequel = Sequel::known(std::nullopt);
    }
    if (adjacency.from_first) {
      later.is_first = true;
    }
  }
}

// Probes for each live row that `bound_of` gives a bound for, and passes the answer to `learn`.
template <class BoundOf, class Learn>
void ValidityResolver::look_up(Seek seek, BoundOf bound_of, Learn learn) {
  std::array<Noted*, Lookup::kGroupSize> asking{};
  for (auto row = rows_.begin(); row != rows_.end();) {
    size_t count = 0;
    for (; row != rows_.end() && count < asking.size(); ++row) {
      const std::optional<Stamp> bound =
          (row->flags & kTombstone) != 0 ? std::nullopt : bound_of(*row);
      if (bound) {
        probes_.resize(std::max(probes_.size(), count + 1));
        probes_[count].key = row->key;
        probes_[count].bound = *bound;
        asking[count++] = &*row;
      }
    }
    if (count > 0) {
      lookup_.find({probes_.data(), count}, seek);
    }
    for (size_t i = 0; i < count; ++i) {
      learn(*asking[i], probes_[i]);
      probes_[i].release(store_);
    }
  }
}

std::span<const Validity> ValidityResolver::resolve(Adjacency adjacency) {
  if (adjacency.step != 0) {
    learn_from_neighbours(adjacency);
  }
  const Window& all = view_.window();
  look_up(
      Seek::kCeiling,
      [&](const Noted& row) {
        const Stamp clear = row.sequel.clear_through;
        return clear < all.last() ? std::optional(clear.next()) : std::nullopt;
      },
      [](Noted& row, const Probe& next) {
        if (next.member != nullptr) {
          row.sequel.next_checkpoint = next.stamp.checkpoint;
        }
      });
  if (view_.has_restored()) {
    look_up(
        Seek::kFloor,
        [&](const Noted& row) {
          const bool unsure =
              (row.flags & kRestored) != 0 && !row.is_first && row.stamp > all.first();
          return unsure ? std::optional(row.stamp.previous()) : std::nullopt;
        },
        [](Noted& row, const Probe& previous) { row.is_first = previous.member == nullptr; });
  }

  resolved_.clear();
  for (const Noted& row : rows_) {
    resolved_.push_back(
        validity_of(row.stamp, row.flags, row.is_first.value_or(true), row.sequel.next_checkpoint));
  }
  rows_.clear();
  keys_.reset();
  return resolved_;
}

}  // namespace asof
