#include "pg/storage/log_state.h"

#include <unordered_map>

namespace asof::pg {
namespace {

using Status = LogState::Status;

std::shared_ptr<OverlayStack> stack_of(const Segment& segment, Overlays overlays,
                                       const Layout& layout, const View::Member* earlier) {
  const std::shared_ptr<OverlayStack> known = earlier != nullptr ? earlier->overlays : nullptr;
  return known && known->overlays() == overlays
             ? known
             : std::make_shared<OverlayStack>(std::move(overlays), layout, known.get(),
                                              segment.descriptor().rows);
}

}  // namespace

void LogState::assemble(std::vector<Entry> records, const Layout& layout, const LogState* earlier) {
  entries.reserve(manifest->segments.size() + records.size());
  for (const auto& [segment, cut] : manifest->segments) {
    const int64_t sequence = segment->descriptor().last_write;
    for (; !records.empty() && records.back().sequence < sequence; records.pop_back()) {
      entries.push_back(std::move(records.back()));
    }
    entries.push_back(
        {.sequence = sequence, .status = Status::kInManifest, .segment = segment, .cut = cut});
  }
  std::move(records.rbegin(), records.rend(), std::back_inserter(entries));
  next_sequence = std::max(next_sequence, manifest->open.back().min);

  const auto counts = [](const Entry& entry) {
    return entry.change && entry.status != Status::kInFlight;
  };
  int64_t cut = kHighest;
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    entry->cut = std::min(cut, entry->cut);
    cut = counts(*entry) ? std::min(cut, entry->change->cut) : cut;
  }
  trimming = manifest->trimming;
  overlays = manifest->overlays;
  for (const Entry& entry : entries) {
    if (counts(entry)) {
      trimming.include(entry.change->trimming);
      std::ranges::copy(entry.change->overlays, std::back_inserter(overlays));
    }
  }

  std::unordered_map<uint64_t, Overlays> by_target;
  for (const std::shared_ptr<Segment>& overlay : overlays) {
    by_target[overlay->descriptor().overlay.target].push_back(overlay);
  }
  view.reserve(entries.size());
  for (const Entry& entry : entries) {
    if (entry.segment && entry.status != Status::kInFlight) {
      const uint64_t nonce = entry.segment->descriptor().nonce;
      auto found = by_target.extract(nonce);
      view.add(entry.segment, entry.cut,
               found ? stack_of(*entry.segment, std::move(found.mapped()), layout,
                                earlier != nullptr ? earlier->view.find(nonce) : nullptr)
                     : nullptr);
    }
  }
  has_stray_overlays = !by_target.empty();
}

bool LogState::is_being_changed(uint64_t nonce) const {
  return std::ranges::any_of(entries, [&](const Entry& entry) {
    return entry.status == Status::kInFlight && entry.change &&
           std::ranges::any_of(entry.change->overlays, [&](const auto& overlay) {
             return overlay->descriptor().overlay.target == nonce;
           });
  });
}

std::vector<MergeCandidate> LogState::merge_candidates() const {
  std::vector<MergeCandidate> candidates = view.merge_candidates();
  const bool any_being_changed = std::ranges::any_of(entries, [](const Entry& entry) {
    return entry.status == Status::kInFlight && entry.change;
  });
  size_t rank = 0;
  bool joins = false;
  for (const Entry& entry : entries) {
    // Merging across a write in flight would change which of two copies of a row wins.
    if (entry.status == Status::kInFlight) {
      joins = false;
    } else if (entry.segment) {
      MergeCandidate& candidate = candidates[rank++];
      const bool is_free =
          !any_being_changed || !is_being_changed(entry.segment->descriptor().nonce);
      candidate.joins_previous = std::exchange(joins, is_free) && is_free;
      candidate.waste = is_free ? candidate.waste : 0;
    }
  }
  return candidates;
}

std::vector<Descriptor> LogState::stored_segments() const {
  std::vector<Descriptor> segments;
  const auto add = [&](const Descriptor& owner) {
    segments.push_back(owner);
    for (const Sidecar& sidecar : owner.sidecars) {
      if (!sidecar.empty()) {
        segments.push_back(Descriptor::decode(sidecar.descriptor));
      }
    }
  };
  std::ranges::for_each(view, add, &View::Member::descriptor);
  std::ranges::for_each(overlays, add, &Segment::descriptor);
  return segments;
}

std::shared_ptr<Segment> find_overlay(const Overlays& overlays, uint64_t nonce) {
  const auto found = std::ranges::find_if(
      overlays, [&](const auto& overlay) { return overlay->descriptor().nonce == nonce; });
  return found != overlays.end() ? *found : nullptr;
}

}  // namespace asof::pg
