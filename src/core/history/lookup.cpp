#include "core/history/lookup.h"

namespace asof {
namespace {

Window window_for(Seek seek, Stamp bound) {
  switch (seek) {
    case Seek::kFloor:
      return {{kLowest, bound.checkpoint}, {}};
    case Seek::kCeiling:
      return {{bound.checkpoint, kHighest}, {}};
    case Seek::kExact:
      break;
  }
  return Window::of(bound);
}

constexpr size_t kTestedRanks = 64;

}  // namespace

void Lookup::find(std::span<Probe> probes, Seek seek) {
  for (Probe& probe : probes) {
    probe.member = nullptr;
    probe.hash_ = KeyHash(probe.key);
  }
  find_missing(probes, seek);
}

void Lookup::find_missing(std::span<Probe> probes, Seek seek) {
  NodeCache::instance().trim();
  seek_ = seek;
  Group active;
  for (Probe& probe : probes) {
    if (probe.member == nullptr) {
      probe.visited_ = 0;
      probe.window_ = window_for(seek, probe.bound);
      probe.passed_ = 0;
      active.add(&probe);
    }
  }
  test_filters(active);
  for (active = choose_segments(active); !active.empty(); active = choose_segments(active)) {
    search(active);
  }
}

// Segment by segment, so that each filter is found once and no test is a branch.
void Lookup::test_filters(const Group& group) {
  Window wanted = Window::none();
  for (const Probe* probe : group) {
    wanted.include(probe->window_);
  }
  std::array<IndexNode*, kTestedRanks> filtered;
  tested_ = 0;
  for (size_t rank = 0; rank < std::min(view_.size(), kTestedRanks); ++rank) {
    const View::Member& member = view_[rank];
    if (!wanted.overlaps(member.window) || (seek_ != Seek::kExact && view_.is_dominant(rank))) {
      continue;
    }
    filtered[rank] = member.segment->sole_filtered_node(store_);
    if (filtered[rank] == nullptr) {
      for (const Probe* probe : group) {
        member.segment->prefetch_filter(store_, probe->key, probe->hash_);
      }
      continue;
    }
    tested_ |= uint64_t{1} << rank;
    if (member.has_large_filter) {
      for (const Probe* probe : group) {
        Segment::prefetch_filter(*filtered[rank], probe->hash_);
      }
    }
  }
  for (uint64_t rest = tested_; rest != 0; rest &= rest - 1) {
    const int rank = std::countr_zero(rest);
    Segment& segment = *view_[rank].segment;
    for (Probe* probe : group) {
      probe->passed_ |= uint64_t{segment.may_contain(store_, *filtered[rank], probe->hash_)}
                        << rank;
    }
  }
}

// Takes each probe to its next segment that may have a better answer; returns those that have one.
// Segments usually follow each other in time, so starting at the near end rules most out by bounds.
Lookup::Group Lookup::choose_segments(const Group& waiting) {
  Group chosen;
  const size_t segments = view_.size();
  for (Probe* probe : waiting) {
    const Window window = probe->window_;
    const uint64_t ruled_out = tested_ & ~probe->passed_;
    for (size_t turn = probe->visited_; turn < segments; ++turn) {
      const size_t rank = seek_ == Seek::kCeiling ? turn : segments - 1 - turn;
      const uint64_t bit = rank < kTestedRanks ? uint64_t{1} << rank : 0;
      if ((ruled_out & bit) == 0 && window.overlaps(view_[rank].window) &&
          ((tested_ & bit) != 0 ||
           view_.may_contain(store_, rank, probe->key, probe->hash_, seek_ != Seek::kExact))) {
        probe->visited_ = turn + 1;
        probe->rank_ = rank;
        probe->bound_here_ = std::min(probe->bound, {view_[rank].last_checkpoint(), kHighest});
        chosen.add(probe);
        break;
      }
    }
  }
  return chosen;
}

void Lookup::search(const Group& chosen) {
  for (Probe* probe : chosen) {
    probe->place_.zone =
        &view_[probe->rank_].segment->zone_for(store_, probe->key, probe->bound_here_);
  }
  for (Probe* probe : chosen) {
    probe->search_ = probe->place_.zone->begin_search(probe->key);
  }
  for (Probe* probe : chosen) {
    BlockRef& place = probe->place_;
    place.slot = place.zone->finish_search(probe->search_, probe->key, probe->bound_here_);
    place.zone->prefetch_child(place.slot);
  }
  for (const Probe* probe : chosen) {
    const Extent& extent = probe->place_.zone->child(probe->place_.slot).extent;
    store_.prefetch(extent.hint, extent.size + kChecksumSize);
  }
  for (Probe* probe : chosen) {
    view_[probe->rank_].segment->hold(store_, probe->place_, probe->spare());
    const Block& block = *probe->spare();
    probe->key_number_ = block.next_tagged(probe->hash_, 0);
    if (probe->key_number_ < block.keys()) {
      block.prefetch_key(probe->key_number_);
    }
  }
  for (Probe* probe : chosen) {
    const Block& block = *probe->spare();
    probe->key_number_ = block.find_key(probe->key, probe->hash_, probe->key_number_);
    if (probe->key_number_ < block.keys()) {
      block.prefetch_row(block.rows_of(probe->key_number_).begin);
    }
  }
  for (Probe* probe : chosen) {
    if (probe->key_number_ < probe->spare()->keys()) {
      search_rows(*probe);
    }
    probe->spare().release(store_);
  }
}

// The nearest row of the key, in the segment being searched. The spare block holds it afterwards.
std::optional<uint32_t> Lookup::find_row(Probe& probe) {
  const View::Member& member = view_[probe.rank_];
  HeldBlock& block = probe.spare();
  const RowSpan rows = block->rows_of(probe.key_number_);
  const bool forward = seek_ == Seek::kCeiling;
  const int64_t row = forward ? int64_t{block->first_from(rows, probe.bound)}
                              : int64_t{block->first_above(rows, probe.bound_here_)} - 1;
  if (row < rows.begin || (row == rows.end && !block->goes_on(probe.key_number_))) {
    return std::nullopt;
  }
  int64_t number = block.first_row() + row;
  if (member.overlays && member.overlays->is_deleted(store_, number)) [[unlikely]] {
    const std::optional<KeptRow> kept =
        seek_ == Seek::kExact ? std::nullopt
                              : find_kept_row(*member.segment, *member.overlays, store_, block,
                                              probe.key_number_, row, forward ? 1 : -1);
    if (!kept) {
      return std::nullopt;
    }
    number = kept->number;
  }
  return member.segment->hold_row(store_, number, block);
}

void Lookup::search_rows(Probe& probe) {
  const std::optional<uint32_t> found = find_row(probe);
  if (!found) {
    return;
  }
  const View::Member& member = view_[probe.rank_];
  const uint32_t row = *found;
  const Stamp stamp = probe.spare()->stamp(row);
  const uint8_t flags = member.flags(store_, probe.spare(), row);
  const int64_t precedence = precedence_of(probe.rank_, flags);
  if (stamp.checkpoint > member.last_checkpoint() ||
      (seek_ == Seek::kExact && stamp != probe.bound)) {
    return;
  }
  if (probe.member != nullptr &&
      (stamp == probe.stamp ? precedence < probe.precedence_
                            : (stamp < probe.stamp) == (seek_ == Seek::kFloor))) {
    return;
  }
  probe.member = &member;
  probe.stamp = stamp;
  probe.flags = flags;
  probe.row = row;
  probe.precedence_ = precedence;
  probe.answer_ = 1 - probe.answer_;
  (seek_ == Seek::kFloor ? probe.window_.checkpoints.min : probe.window_.checkpoints.max) =
      stamp.checkpoint;
}

}  // namespace asof
