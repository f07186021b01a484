#include "core/history/lookup.h"

namespace asof {
namespace {

Window window_for(Seek seek, Stamp bound) {
  switch (seek) {
    case Seek::kFloor:
      return {{kLowest, bound.checkpoint}, {}};
    case Seek::kCeiling:
      return {{bound.checkpoint, kHighest}, {}};
    case Seek::kLastVersion:
      return {{kLowest, bound.checkpoint}, {kLowest, bound.version}};
    case Seek::kExact:
      break;
  }
  return Window::of(bound);
}

template <class Visit>
[[gnu::always_inline]] inline void for_each_bit(uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) {
    visit(static_cast<size_t>(std::countr_zero(bits)));
  }
}

}  // namespace

void Lookup::find(std::span<Probe> probes, Seek seek) {
  for (Probe& probe : probes) {
    probe.member = nullptr;
    probe.is_undecided = false;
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
      probe.window_ = window_for(seek, probe.bound);
      active.add(&probe);
    }
  }
  for (tier_ = 0; tier_ < view_.size(); tier_ += kTierSize) {
    test_filters(active);
    for (Group left = choose_segments(active); !left.empty(); left = choose_segments(left)) {
      search(left);
    }
  }
}

// Marks the segments whose bounds overlap each probe's, on the side that the search goes by.
// Returns those that any probe has.
uint64_t Lookup::mark_overlapping(const Group& group) const {
  const auto side = seek_ == Seek::kLastVersion ? &Window::versions : &Window::checkpoints;
  const size_t count = std::min(view_.size() - tier_, kTierSize);
  uint64_t wanted = 0;
  uint64_t turns = 0;
  std::optional<Interval> previous;
  for (Probe* probe : group) {
    if (const Interval sought = probe->window_.*side; previous != sought) {
      previous = sought;
      turns = 0;
      const View::Member* member = &view_[rank_of(0)];
      const ptrdiff_t step = seek_ == Seek::kCeiling ? 1 : -1;
      for (size_t turn = count; turn-- > 0;) {
        const Interval& bounds = member[step * static_cast<ptrdiff_t>(turn)].window.*side;
        // Without a branch, which could not be predicted.
        turns += turns + (uint64_t{bounds.min <= sought.max} & uint64_t{bounds.max >= sought.min});
      }
      wanted |= turns;
    }
    probe->to_search_ = turns;
  }
  return wanted;
}

// Finds the segments that each probe has to search.
void Lookup::test_filters(const Group& group) {
  const uint64_t wanted = mark_overlapping(group);
  std::array<IndexNode*, kTierSize> sole;
  uint64_t tested = 0;
  uint64_t large = 0;
  for_each_bit(wanted, [&](size_t turn) {
    const View::Member& member = view_[rank_of(turn)];
    if (seek_ == Seek::kExact || !view_.is_dominant(rank_of(turn))) {
      sole[turn] = member.segment->sole_filtered_node(store_);
      tested |= uint64_t{1} << turn;
      large |= uint64_t{member.has_large_filter} << turn;
    }
  });
  for (const Probe* probe : group) {
    for_each_bit(probe->to_search_ & large, [&](size_t turn) {
      if (sole[turn] != nullptr) {
        Segment::prefetch_filter(store_, *sole[turn], probe->hash_);
      } else {
        view_[rank_of(turn)].segment->prefetch_filter(store_, probe->key, probe->hash_);
      }
    });
  }
  for (Probe* probe : group) {
    const KeyHash hash = probe->hash_;
    uint64_t passed = ~tested;
    for_each_bit(probe->to_search_ & tested, [&](size_t turn) {
      Segment& segment = *view_[rank_of(turn)].segment;
      passed |= uint64_t{sole[turn] != nullptr ? segment.may_contain(store_, *sole[turn], hash)
                                               : segment.may_contain(store_, probe->key, hash)}
                << turn;
    });
    probe->to_search_ &= passed;
  }
}

// Takes each probe to its next segment that may have a better answer; returns those that have one.
Lookup::Group Lookup::choose_segments(const Group& waiting) {
  Group chosen;
  for (Probe* probe : waiting) {
    while (probe->to_search_ != 0 && !probe->is_undecided) {
      const size_t rank = rank_of(std::countr_zero(probe->to_search_));
      probe->to_search_ &= probe->to_search_ - 1;
      if (probe->window_.overlaps(view_[rank].window)) {
        const Stamp bound =
            seek_ == Seek::kLastVersion ? Stamp{probe->bound.checkpoint, kHighest} : probe->bound;
        probe->rank_ = rank;
        probe->bound_here_ = std::min(bound, {view_[rank].last_checkpoint(), kHighest});
        chosen.add(probe);
        break;
      }
    }
  }
  return chosen;
}

void Lookup::search_loaded_zones(const Group& group) {
  for (Probe* probe : group) {
    probe->search_ = probe->zone_.loaded->begin_search(probe->key);
  }
  for (Probe* probe : group) {
    IndexNode* zone = probe->zone_.loaded;
    probe->place_ = {zone, zone->finish_search(probe->search_, probe->key, probe->bound_here_)};
    zone->prefetch_child(probe->place_.slot);
  }
}

void Lookup::search_stored_zones(const Group& group) {
  for (const Probe* probe : group) {
    const Extent& extent = probe->zone_.stored->extent;
    store_.prefetch(extent.hint, extent.size + kChecksumSize);
  }
  std::array<HeldExtent, kGroupSize> held;
  std::array<StoredZone, kGroupSize> zones;
  size_t i = 0;
  for (const Probe* probe : group) {
    zones[i] = StoredZone(
        held[i].hold(store_, view_[probe->rank_].descriptor(), probe->zone_.stored->extent));
    ++i;
  }
  i = 0;
  for (Probe* probe : group) {
    probe->found_ = zones[i].find(probe->key, probe->bound_here_);
    held[i++].release(store_);
  }
}

void Lookup::search(const Group& chosen) {
  Group loaded;
  Group stored;
  for (Probe* probe : chosen) {
    probe->zone_ = view_[probe->rank_].segment->zone_for(store_, probe->key, probe->bound_here_);
    (probe->zone_.loaded != nullptr ? loaded : stored).add(probe);
  }
  search_loaded_zones(loaded);
  if (!stored.empty()) {
    search_stored_zones(stored);
  }
  for (Probe* probe : chosen) {
    const Extent& extent = probe->child().extent;
    store_.prefetch(extent.hint, extent.size + kChecksumSize);
  }
  for (Probe* probe : chosen) {
    Segment& segment = *view_[probe->rank_].segment;
    if (probe->zone_.loaded != nullptr) {
      segment.hold(store_, probe->place_, probe->spare());
    } else {
      segment.hold(store_, probe->found_.block, probe->found_.first_row, probe->spare());
    }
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

// The same for kLastVersion. Versions need not rise with checkpoints, so it looks at every row.
std::optional<uint32_t> Lookup::find_last_version(Probe& probe) {
  const View::Member& member = view_[probe.rank_];
  const HeldBlock& block = probe.spare();
  probe.is_undecided = block->began_earlier(probe.key_number_);
  const RowSpan rows = block->rows_of(probe.key_number_);
  Window wanted = probe.window_.intersection(member.window);
  std::optional<uint32_t> found;
  for (uint32_t row = rows.begin; row < rows.end; ++row) {
    if (const Stamp stamp = block->stamp(row);
        wanted.contains(stamp) &&
        !(member.overlays && member.overlays->is_deleted(store_, block.first_row() + row))) {
      found = row;
      wanted.versions.min = stamp.version;
    }
  }
  return found;
}

bool Lookup::is_better(Stamp stamp, Stamp known) const {
  if (seek_ == Seek::kLastVersion && stamp.version != known.version) {
    return stamp.version > known.version;
  }
  return (stamp < known) == (seek_ == Seek::kCeiling);
}

void Lookup::search_rows(Probe& probe) {
  const std::optional<uint32_t> found =
      seek_ == Seek::kLastVersion ? find_last_version(probe) : find_row(probe);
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
      (stamp == probe.stamp ? precedence < probe.precedence_ : !is_better(stamp, probe.stamp))) {
    return;
  }
  probe.member = &member;
  probe.stamp = stamp;
  probe.flags = flags;
  probe.row = row;
  probe.precedence_ = precedence;
  probe.answer_ = 1 - probe.answer_;
  if (seek_ == Seek::kLastVersion) {
    probe.window_.versions.min = stamp.version;
  } else {
    (seek_ == Seek::kFloor ? probe.window_.checkpoints.min : probe.window_.checkpoints.max) =
        stamp.checkpoint;
  }
}

}  // namespace asof
