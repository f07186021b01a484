#include "core/catalog/object_catalog.h"

#include <algorithm>

namespace asof {
namespace {

using Reason = CatalogRefusal::Reason;

// The footer is in order of region.
void check_footer(uint64_t seq, const Footer& footer) {
  for (size_t i = 0; i < footer.size(); ++i) {
    const FooterEntry& entry = footer[i];
    const auto refuse = [&](const char* fault) {
      throw CatalogRefusal(Reason::kBadFooter, "the footer of object " + std::to_string(seq) +
                                                   " gives region " +
                                                   std::to_string(entry.region_id) + " " + fault);
    };
    if (i > 0 && footer[i - 1].region_id == entry.region_id) {
      refuse("twice");
    }
    if (entry.entry_count == 0) {
      refuse("no entries");
    }
    if (entry.min_entry_id > entry.max_entry_id) {
      refuse("a min_entry_id above its max_entry_id");
    }
  }
}

}  // namespace

// A region's segments are in the same order by id as by sequence, so the neighbours by id tell.
void ObjectCatalog::check_order(uint64_t seq, const FooterEntry& entry) const {
  const auto refuse = [&](const IndexedSegment& other) {
    throw CatalogRefusal(Reason::kOutOfOrder, "entries " + std::to_string(entry.min_entry_id) +
                                                  " to " + std::to_string(entry.max_entry_id) +
                                                  " of region " + std::to_string(entry.region_id) +
                                                  " in object " + std::to_string(seq) +
                                                  " are out of order with those in object " +
                                                  std::to_string(other.object_seq));
  };
  store_.visit_rising(
      entry.region_id, entry.min_entry_id, kLargestId, [&](const IndexedSegment& next) {
        if (next.object_seq < seq || next.entry.min_entry_id <= entry.max_entry_id) {
          refuse(next);
        }
        return false;
      });
  const std::optional<IndexedSegment> previous =
      store_.highest(entry.region_id, 0, entry.min_entry_id);
  if (previous && previous->object_seq > seq) {
    refuse(*previous);
  }
}

void ObjectCatalog::insert_object(uint64_t seq, Footer footer) {
  std::ranges::sort(footer, {}, &FooterEntry::region_id);
  check_footer(seq, footer);
  if (store_.has_object(seq)) {
    throw CatalogRefusal(Reason::kSequenceTaken,
                         "object " + std::to_string(seq) + " is already indexed");
  }
  CatalogTotals totals = store_.totals();
  std::vector<IndexedSegment> segments;
  for (const FooterEntry& entry : footer) {
    check_order(seq, entry);
    const std::optional<uint64_t> watermark = store_.marks(entry.region_id).watermark;
    const bool live =
        entry.region_id != release_region_ && (!watermark || entry.max_entry_id > *watermark);
    segments.push_back({seq, entry, live});
    totals.largest_entry_id = std::max(totals.largest_entry_id, entry.max_entry_id);
    if (live) {
      totals.none_live_below = std::min(totals.none_live_below, seq);
    }
  }
  store_.add_object(seq, segments);
  store_.set_totals(totals);
}

std::optional<Footer> ObjectCatalog::remove_object(uint64_t seq) {
  if (!store_.has_object(seq)) {
    return std::nullopt;
  }
  Footer footer = store_.remove_object(seq);
  for (const FooterEntry& entry : footer) {
    RegionMarks marks = store_.marks(entry.region_id);
    if (!marks.largest_removed || entry.max_entry_id > *marks.largest_removed) {
      marks.largest_removed = entry.max_entry_id;
      store_.set_marks(entry.region_id, marks);
    }
  }
  find_first_live_again();
  return footer;
}

void ObjectCatalog::obsolete(uint64_t region, uint64_t entry_id) {
  RegionMarks marks = store_.marks(region);
  if (marks.watermark && entry_id <= *marks.watermark) {
    return;
  }
  store_.end_lives(region, marks.watermark ? *marks.watermark + 1 : 0, entry_id);
  marks.watermark = entry_id;
  store_.set_marks(region, marks);
  find_first_live_again();
}

void ObjectCatalog::find_first_live_again() {
  CatalogTotals totals = store_.totals();
  totals.none_live_below = store_.first_live_object(totals.none_live_below).value_or(kLargestId);
  store_.set_totals(totals);
}

SequenceBound ObjectCatalog::after_last_object() const {
  const std::optional<uint64_t> last = store_.last_object();
  return last ? SequenceBound{*last} + 1 : 0;
}

SequenceBound ObjectCatalog::reclaim_boundary(uint64_t from) const {
  const std::optional<uint64_t> live =
      store_.first_live_object(std::max(from, store_.totals().none_live_below));
  return live ? *live : std::max(SequenceBound{from}, after_last_object());
}

void ObjectCatalog::visit_entry_range(
    uint64_t region, uint64_t first, uint64_t last,
    const std::function<void(const IndexedSegment&)>& visit) const {
  if (first > last) {
    throw CatalogRefusal(Reason::kBackwardRange, "the first entry, " + std::to_string(first) +
                                                     ", is above the last, " +
                                                     std::to_string(last));
  }
  store_.visit_rising(region, first, kLargestId, [&](const IndexedSegment& segment) {
    const bool overlaps = segment.entry.min_entry_id <= last;
    if (overlaps) {
      visit(segment);
    }
    return overlaps;
  });
}

std::optional<uint64_t> ObjectCatalog::region_max_entry_id(uint64_t region) const {
  const std::optional<uint64_t> removed = store_.marks(region).largest_removed;
  const std::optional<IndexedSegment> indexed =
      store_.highest(region, removed.value_or(0), kLargestId);
  return indexed ? indexed->entry.max_entry_id : removed;
}

uint64_t ObjectCatalog::next_object_seq() const {
  const uint64_t largest = store_.totals().largest_entry_id;
  const SequenceBound next = std::max<SequenceBound>(
      after_last_object(), largest == 0 ? 0 : (largest >> kPositionBits) + 1);
  if (next >= kSequenceLimit) {
    throw CatalogRefusal(Reason::kExhausted, "no object sequence below 2^44 is left");
  }
  return static_cast<uint64_t>(next);
}

}  // namespace asof
