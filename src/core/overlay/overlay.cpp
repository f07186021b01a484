#include "core/overlay/overlay.h"

#include <algorithm>
#include <numeric>

namespace asof {

FieldSet::FieldSet(std::span<const FieldId> fields, const Poll& poll)
    : sorted_(fields.begin(), fields.end()) {
  std::sort(sorted_.begin(), sorted_.end(), [&](FieldId a, FieldId b) {
    poll();
    return a < b;
  });
}

bool FieldSet::contains(FieldId field) const {
  return std::binary_search(sorted_.begin(), sorted_.end(), field);
}

std::optional<FieldId> FieldSet::repeated() const {
  const auto found = std::adjacent_find(sorted_.begin(), sorted_.end(), [](FieldId a, FieldId b) {
    return a == b && a != kTombstonedField;
  });
  return found == sorted_.end() ? std::nullopt : std::optional(*found);
}

Overlay::Overlay(int64_t committed_version, std::vector<FieldId> fields,
                 std::vector<Bitmap> coverage, const Poll& poll)
    : committed_version_(committed_version),
      fields_(std::move(fields)),
      coverage_(std::move(coverage)) {
  if (coverage_.size() != 1 && coverage_.size() != fields_.size()) {
    throw Error(Error::Kind::kCorrupt,
                "an overlay has " + std::to_string(coverage_.size()) + " coverage bitmaps for " +
                    std::to_string(fields_.size()) + (fields_.size() == 1 ? " field" : " fields"));
  }
  if (const std::optional<FieldId> field = FieldSet(fields_, poll).repeated()) {
    throw Error(Error::Kind::kCorrupt,
                "an overlay lists field " + std::to_string(*field) + " more than once");
  }
}

const Bitmap* Overlay::coverage_of(FieldId field) const {
  const auto found = std::find(fields_.begin(), fields_.end(), field);
  if (field == kTombstonedField || found == fields_.end()) {
    return nullptr;
  }
  return &coverage_[coverage_.size() == 1 ? 0 : found - fields_.begin()];
}

void Overlay::tombstone(const FieldSet& obsolete, const Poll& poll) {
  for (FieldId& field : fields_) {
    poll();
    if (obsolete.contains(field)) {
      field = kTombstonedField;
    }
  }
}

bool Overlay::has_live_field() const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [](FieldId field) { return field != kTombstonedField; });
}

std::vector<size_t> newest_last(std::span<const Overlay> overlays, const Poll& poll) {
  std::vector<size_t> places(overlays.size());
  std::iota(places.begin(), places.end(), 0);
  std::stable_sort(places.begin(), places.end(), [&](size_t a, size_t b) {
    poll();
    return overlays[a].committed_version() < overlays[b].committed_version();
  });
  return places;
}

std::optional<size_t> first_out_of_order(std::span<const Overlay> overlays) {
  for (size_t place = 0; place + 1 < overlays.size(); ++place) {
    if (overlays[place].committed_version() > overlays[place + 1].committed_version()) {
      return place;
    }
  }
  return std::nullopt;
}

FieldResolver::FieldResolver(std::span<const Overlay> overlays, FieldId field, const Poll& poll)
    : field_(field) {
  for (const size_t place : newest_last(overlays, poll)) {
    poll();
    if (const Bitmap* coverage = overlays[place].coverage_of(field)) {
      newest_first_.push_back({place, *coverage});
    }
  }
  std::reverse(newest_first_.begin(), newest_first_.end());
}

std::optional<FieldResolver::Winner> FieldResolver::resolve(uint32_t offset) const {
  for (const Candidate& candidate : newest_first_) {
    if (const std::optional<uint32_t> rank = candidate.coverage.rank(offset)) {
      return Winner{candidate.place, *rank};
    }
  }
  return std::nullopt;
}

}  // namespace asof
