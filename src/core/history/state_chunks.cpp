#include "core/history/state_chunks.h"

namespace asof {
namespace {

// A chunk's blocks should still be in the CPU's cache when its rows are read.
constexpr size_t kKeysFromEachSegment = 768;

}  // namespace

void StateChunks::pause(Source& source) {
  source.reach = source.cursor.key_ahead(kKeysFromEachSegment);
  source.cursor.park();
}

StateChunks::StateChunks(const View& view, PageStore& store, const KeyRange& range,
                         Interval checkpoints)
    : view_(view), store_(store) {
  for (size_t rank = view_.size(); rank-- > 0;) {
    if (checkpoints.overlaps(view_[rank].window.checkpoints)) {
      Source& source = sources_.emplace_back(view_[rank], store_, checkpoints, rank);
      if (source.cursor.start(range)) {
        pause(source);
        unfinished_.push_back(&source);
      }
    }
  }
}

// Returns whether the source has more keys.
bool StateChunks::gather(Source& source, Bytes last_key) {
  if (source.cursor.key() > last_key) {
    return true;
  }
  const View::Member& member = view_[source.rank];
  source.cursor.resume();
  const bool more = source.cursor.for_each_floor(
      source.checkpoint, last_key, [&](const Block& block, uint32_t key, uint32_t row) {
        const Bytes prefix = block.prefix();
        const Bytes suffix = block.suffix(key);
        char* whole = keys_.allocate(prefix.size() + suffix.size());
        copy_short(whole, prefix);
        copy_short(whole + prefix.size(), suffix);
        const HeldBlock& held = source.cursor.block();
        Floor& floor = floors_.emplace_back();
        floor.key = {whole, prefix.size() + suffix.size()};
        floor.stamp = block.stamp(row);
        floor.row = held.first_row() + row;
        floor.rank = source.rank;
        floor.flags = member.flags(store_, held, row);
      });
  if (more) {
    pause(source);
  }
  return more;
}

void StateChunks::hide_older_floors() {
  for (Floor& floor : floors_) {
    floor.hash = static_cast<uint32_t>(hash_bytes(floor.key));
  }
  // Sparse, since a collision is a branch that cannot be predicted.
  slots_.resize(std::bit_ceil(4 * floors_.size()));
  std::ranges::fill(slots_, 0);
  const size_t mask = slots_.size() - 1;
  const std::span<Floor> floors = floors_;
  for (uint32_t i = 0; i < floors.size(); ++i) {
    Floor& floor = floors[i];
    size_t at = floor.hash & mask;
    for (; slots_[at] != 0; at = (at + 1) & mask) {
      Floor& known = floors[slots_[at] - 1];
      if (known.hash == floor.hash && equal_short(known.key, floor.key)) {
        floor.is_hidden = known.stamp != floor.stamp ? known.stamp > floor.stamp
                                                     : precedence_of(known.rank, known.flags) >
                                                           precedence_of(floor.rank, floor.flags);
        known.is_hidden = !floor.is_hidden;
        break;
      }
    }
    slots_[at] = floor.is_hidden ? slots_[at] : i + 1;
  }
}

std::span<const StateChunks::Floor> StateChunks::next() {
  floors_.clear();
  keys_.reset();
  while (floors_.empty() && !unfinished_.empty()) {
    const std::string last_key = std::ranges::min(unfinished_, {}, &Source::reach)->reach;
    std::erase_if(unfinished_, [&](Source* source) { return !gather(*source, last_key); });
  }
  if (!floors_.empty() && floors_.front().rank != floors_.back().rank) {
    hide_older_floors();
  }
  return floors_;
}

}  // namespace asof
