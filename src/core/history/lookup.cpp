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

}  // namespace

void Lookup::find(std::span<Probe> probes, Seek seek) {
  for (Probe& probe : probes) {
    probe.segment = nullptr;
    probe.hash_ = hash_bytes(probe.key);
  }
  find_missing(probes, seek);
}

void Lookup::find_missing(std::span<Probe> probes, Seek seek) {
  NodeCache::instance().trim();
  seek_ = seek;
  Group active;
  for (Probe& probe : probes) {
    if (probe.segment == nullptr) {
      probe.visited_ = 0;
      probe.window_ = window_for(seek, probe.bound);
      active.add(&probe);
    }
  }
  for (active = choose_segments(active); !active.empty(); active = choose_segments(active)) {
    search(active);
  }
}

// Takes each probe to its next segment that may have a better answer; returns those that have one.
// Segments usually follow each other in time, so starting at the near end rules most out by bounds.
Lookup::Group Lookup::choose_segments(Group waiting) {
  Group chosen;
  size_t first = view_.size();
  Window reach = Window::none();
  for (const Probe* probe : waiting) {
    first = std::min(first, probe->visited_);
    reach.include(probe->window_);
  }
  for (size_t turn = first; turn < view_.size() && !waiting.empty(); ++turn) {
    const size_t rank = seek_ == Seek::kCeiling ? turn : view_.size() - 1 - turn;
    const View::Member& member = view_[rank];
    if (!reach.overlaps(member.window)) {
      continue;
    }
    Segment& segment = *member.segment;
    const bool filtered = seek_ == Seek::kExact || view_.is_worth_filtering(rank);
    Group testing;
    Group passed_over;
    for (Probe* probe : waiting) {
      const bool eligible = probe->visited_ <= turn && probe->window_.overlaps(member.window);
      testing.add_if(eligible, probe);
      passed_over.add_if(!eligible, probe);
    }
    for (Probe* probe : testing) {
      probe->place_.zone = &segment.zone_for(store_, probe->key, probe->bound);
      if (filtered) {
        segment.filter(store_, *probe->place_.zone).prefetch(probe->hash_);
      }
    }
    for (Probe* probe : testing) {
      const bool likely =
          !filtered || segment.filter(store_, *probe->place_.zone).may_contain(probe->hash_);
      probe->visited_ = turn + 1;
      probe->rank_ = rank;
      chosen.add_if(likely, probe);
      passed_over.add_if(!likely, probe);
    }
    waiting = passed_over;
  }
  return chosen;
}

void Lookup::search(const Group& chosen) {
  for (Probe* probe : chosen) {
    BlockRef& place = probe->place_;
    place.slot = place.zone->slot_for(probe->key, probe->bound);
    __builtin_prefetch(&place.zone->child(place.slot).extent);
    __builtin_prefetch(&place.zone->child(place.slot).end_row - sizeof(Child) / sizeof(int64_t));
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

void Lookup::search_rows(Probe& probe) {
  Segment& segment = *view_[probe.rank_].segment;
  HeldBlock& block = probe.spare();
  const RowSpan rows = block->rows_of(probe.key_number_);
  uint32_t row = 0;
  if (seek_ == Seek::kCeiling) {
    row = block->first_from(rows, probe.bound);
    if (row == rows.end) {
      if (!block->goes_on(probe.key_number_)) {
        return;
      }
      row = segment.hold_row(store_, block.first_row() + rows.end, block);
    }
  } else {
    row = block->first_above(rows, probe.bound);
    if (row-- == rows.begin) {
      return;
    }
  }

  const Stamp stamp = block->stamp(row);
  const uint8_t flags = block->flags(row);
  const int64_t precedence = precedence_of(probe.rank_, flags);
  if (seek_ == Seek::kExact && stamp != probe.bound) {
    return;
  }
  if (probe.segment != nullptr &&
      (stamp == probe.stamp ? precedence < probe.precedence_
                            : (stamp < probe.stamp) == (seek_ == Seek::kFloor))) {
    return;
  }
  probe.segment = &segment;
  probe.stamp = stamp;
  probe.flags = flags;
  probe.row = row;
  probe.precedence_ = precedence;
  probe.answer_ = 1 - probe.answer_;
  (seek_ == Seek::kFloor ? probe.window_.checkpoints.min : probe.window_.checkpoints.max) =
      stamp.checkpoint;
}

}  // namespace asof
