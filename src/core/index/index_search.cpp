#include "core/index/index_search.h"

namespace asof {
namespace {

// A stream is read in growing rounds, so that LIMIT stops it early.
constexpr size_t kFirstRoundHits = 16;
constexpr size_t kLargestRoundHits = 256;
constexpr size_t kMaxStreams = 512;
constexpr size_t kFilterTestsAtOnce = 32;

// Spilled hits have no cells, and their checkpoints as a stamp.
const Layout& layout_of_hits() {
  static const Layout kLayout;
  return kLayout;
}

Bytes cut_value(Bytes value) { return value.substr(0, kMaxIndexedSize); }

// Whether every value in the range, once cut, is below this one.
bool ends_before(const KeyRange& range, Bytes value) {
  if (range.exact) {
    return cut_value(range.lower) < value;
  }
  return range.upper && (range.upper->size() > kMaxIndexedSize ? cut_value(*range.upper) < value
                                                               : *range.upper <= value);
}

bool holds_key(const KeyRange& range, Bytes key) {
  return (range.lower.empty() || range.lower <= key) && (!range.upper || key < *range.upper);
}

}  // namespace

void IndexSearch::start(const Selection& selection, const KeyRange& keys) {
  selection_ = selection;
  bounds_ = keys;
  streams_.clear();
  seeks_.clear();
  collecting_ = true;
  hits_.reset(selection.backward);
  cursor_.reset();
  sorted_.reset();
  spilled_.reset();
  offered_through_.reset();
}

Interval IndexSearch::wanted_checkpoints(const View::Member& member) const {
  const Window window = selection_.window.intersection(member.window);
  if (window.empty()) {
    return Interval::none();
  }
  if (!selection_.as_of) {
    return window.checkpoints;
  }
  // A restored row may be valid before its checkpoint.
  return window.checkpoints.intersection(
      {kLowest, std::max(*selection_.as_of, member.last_restored().value_or(kLowest))});
}

// Whether another row is in force instead, as of the checkpoint.
inline bool IndexSearch::has_ended(std::optional<IndexEntry::Successor> successor,
                                   const View::Member& member) {
  return successor && selection_.as_of &&
         successor->checkpoint <= std::min(*selection_.as_of, member.last_checkpoint()) &&
         !(member.overlays && member.overlays->is_deleted(store_, successor->row));
}

void IndexSearch::add_values(std::span<const KeyRange> values) {
  hashes_.clear();
  for (const KeyRange& range : values) {
    if (range.exact) {
      hashes_.emplace_back(cut_value(range.lower));
    }
  }
  for (const View::Member& member : view_) {
    const Interval wanted = wanted_checkpoints(member);
    if (wanted.empty()) {
      continue;
    }
    for_each_part(member, index_, [&](const IndexedPart& part) {
      const Sidecar* stored = part.sidecar(index_);
      if (stored == nullptr) {
        read_rows(part, values);
      } else if (!stored->empty()) {
        Segment& sidecar = part.stored.open(*stored, index_.sidecar_layout());
        const Stream all{&member, &sidecar, 0, sidecar.descriptor().rows, kFirstRoundHits, wanted};
        if (!hashes_.empty()) {
          search_values(all, values);
        } else {
          std::ranges::for_each(values, [&](const KeyRange& range) { search_range(all, range); });
        }
      }
    });
  }
  finish_seeks();
  block_.release(store_);
}

void IndexSearch::read_rows(const IndexedPart& part, std::span<const KeyRange> values) {
  const Interval wanted = wanted_checkpoints(part.member);
  for_each_entry(part, index_, store_, [&](const IndexEntry& entry) {
    const auto range = std::ranges::partition_point(
        values, [&](const KeyRange& earlier) { return ends_before(earlier, entry.value); });
    if (range != values.end() && cut_value(range->lower) <= entry.value &&
        holds_key(bounds_, entry.key) && entry.checkpoints.overlaps(wanted) &&
        !has_ended(entry.successor, part.member)) {
      add_hit(entry.key, entry.checkpoints.intersection(wanted), std::nullopt);
    }
  });
}

void IndexSearch::search_values(const Stream& stream, std::span<const KeyRange> values) {
  Segment& sidecar = *stream.sidecar;
  for (size_t begin = 0; begin < values.size(); begin += kFilterTestsAtOnce) {
    const size_t end = std::min(values.size(), begin + kFilterTestsAtOnce);
    IndexNode* filtered = sidecar.sole_filtered_node(store_);
    for (size_t i = begin; filtered != nullptr && i < end; ++i) {
      Segment::prefetch_filter(store_, *filtered, hashes_[i]);
    }
    uint32_t passed = 0;
    for (size_t i = begin; i < end; ++i) {
      passed |= uint32_t{filtered != nullptr
                             ? sidecar.may_contain(store_, *filtered, hashes_[i])
                             : sidecar.may_contain(store_, cut_value(values[i].lower), hashes_[i])}
                << (i - begin);
    }
    for (; passed != 0; passed &= passed - 1) {
      const size_t i = begin + std::countr_zero(passed);
      seeks_.push_back({stream, cut_value(values[i].lower), hashes_[i], {}, 0});
      if (seeks_.size() == kGroupSize) {
        finish_seeks();
      }
    }
  }
}

// As in a Lookup, the seeks go through each step together, and each step prefetches for the next.
void IndexSearch::finish_seeks() {
  NodeCache::instance().trim();
  for (Seek& seek : seeks_) {
    seek.place = seek.stream.sidecar->block_for(store_, seek.value, kFirstStamp);
    const Extent& extent = seek.place.zone->child(seek.place.slot).extent;
    store_.prefetch(extent.hint, extent.size + kChecksumSize);
  }
  const auto for_each_seek = [&](auto step) {
    for (size_t i = 0; i < seeks_.size(); ++i) {
      step(seeks_[i], sought_[i]);
    }
  };
  for_each_seek([&](Seek& seek, HeldBlock& block) {
    seek.stream.sidecar->hold(store_, seek.place, block);
    seek.number = block->next_tagged(seek.hash, 0);
    if (seek.number < block->keys()) {
      block->prefetch_key(seek.number);
    }
  });
  for_each_seek([&](Seek& seek, const HeldBlock& block) {
    seek.number = block->find_key(seek.value, seek.hash, seek.number);
    if (seek.number < block->keys()) {
      const uint32_t row = block->rows_of(seek.number).begin;
      block->prefetch_row(row);
      StoredEntry(*seek.stream.sidecar, *block, row).prefetch();
    }
  });
  for_each_seek([&](Seek& seek, HeldBlock& block) {
    if (seek.number < block->keys()) {
      open_stream(seek, block);
    }
    block.release(store_);
  });
  seeks_.clear();
}

// The block has the value's first entry.
void IndexSearch::open_stream(Seek& seek, HeldBlock& block) {
  Stream& stream = seek.stream;
  const RowSpan rows = block->rows_of(seek.number);
  stream.begin = block.first_row() + rows.begin;
  stream.end = block->goes_on(seek.number)
                   ? first_row_from(*stream.sidecar, std::string(seek.value) + '\0')
                   : block.first_row() + rows.end;
  if (!bounds_.lower.empty()) {
    stream.begin = first_row_of_key(stream, bounds_.lower, block);
  }
  if (bounds_.upper) {
    stream.end = first_row_of_key(stream, *bounds_.upper, block);
  }
  read(stream, streams_.size() < kMaxStreams ? stream.round_size : SIZE_MAX, streams_.size(),
       block);
  if (stream.begin < stream.end) {
    streams_.push_back(stream);
  }
}

void IndexSearch::search_range(Stream stream, const KeyRange& values) {
  if (values.upper) {
    stream.end = first_row_from(*stream.sidecar, values.upper->size() > kMaxIndexedSize
                                                     ? std::string(cut_value(*values.upper)) + '\0'
                                                     : *values.upper);
  }
  stream.begin = first_row_from(*stream.sidecar, cut_value(values.lower));
  read(stream, SIZE_MAX, std::nullopt, block_);
}

int64_t IndexSearch::first_row_from(Segment& sidecar, Bytes value) {
  NodeCache::instance().trim();
  sidecar.hold(store_, sidecar.block_for(store_, value, kFirstStamp), block_);
  const uint32_t found = block_->lower_bound(value);
  return block_.first_row() +
         (found < block_->keys() ? block_->rows_of(found).begin : block_->rows());
}

// The stream has one value.
int64_t IndexSearch::first_row_of_key(const Stream& stream, Bytes key, HeldBlock& block) {
  return static_cast<int64_t>(first_where(stream.begin, stream.end, [&](size_t number) {
    const uint32_t row = stream.sidecar->hold_row(store_, static_cast<int64_t>(number), block);
    unpacked_.reset();
    return StoredEntry(*stream.sidecar, *block, row).key(store_, unpacked_) >= key;
  }));
}

// Takes up to `most` hits off the stream. If it has more rows, the last hit gets `tag`.
void IndexSearch::read(Stream& stream, size_t most, Tag tag, HeldBlock& block) {
  const View::Member& member = *stream.member;
  const bool wants_all_checkpoints =
      selection_.as_of && stream.wanted.covers(member.descriptor().window.checkpoints);
  while (stream.begin < stream.end && most > 0) {
    NodeCache::instance().trim();
    const uint32_t row = stream.sidecar->hold_row(
        store_, selection_.backward ? --stream.end : stream.begin++, block);
    const StoredEntry entry(*stream.sidecar, *block, row);
    const Interval checkpoints =
        wants_all_checkpoints ? stream.wanted : entry.checkpoints().intersection(stream.wanted);
    if (checkpoints.empty() || (selection_.as_of && has_ended(entry.successor(), member))) {
      continue;
    }
    if (const Bytes key = entry.key(store_, unpacked_); holds_key(bounds_, key)) {
      add_hit(key, checkpoints, --most == 0 && stream.begin < stream.end ? tag : std::nullopt);
    }
    if (unpacked_.used() > 0) [[unlikely]] {
      unpacked_.reset();
    }
  }
}

void IndexSearch::add_hit(Bytes key, Interval checkpoints, Tag tag) {
  hits_.push(key, selection_.as_of ? Interval{} : checkpoints, tag);
  if (collecting_ && hits_.memory() > memory_limit_ / 2) {
    spill_hits();
  }
}

void IndexSearch::spill_hits() {
  PendingRows& spilled =
      spilled_ ? *spilled_
               : spilled_.emplace(layout_of_hits(), scratch_, OnRepeat::kReplace, false);
  hits_.for_each([&](const HitQueue::Hit& hit) {
    spilled.add({hit.key, {hit.checkpoints.min, hit.checkpoints.max}, 0, {}});
  });
  spilled.spill();
  hits_.reset(selection_.backward);
}

void IndexSearch::finish_sorting() {
  if (!spilled_) {
    return;
  }
  for (Stream& stream : streams_) {
    read(stream, SIZE_MAX, std::nullopt, block_);
  }
  spill_hits();
  Segment& sorted = sorted_.emplace(spilled_->write(scratch_), layout_of_hits());
  if (!cursor_.emplace(sorted, nullptr, scratch_, Window{}, selection_.backward).start({})) {
    cursor_.reset();
  }
}

// Hits come in order, and this leaves out what earlier ones have covered.
void IndexSearch::offer(Bytes key, Interval checkpoints) {
  if (offered_through_ && key == last_key_) {
    if (checkpoints.max <= *offered_through_) {
      return;
    }
    checkpoints.min = std::max(checkpoints.min, *offered_through_ + 1);
  }
  last_key_ = key;
  offered_through_ = checkpoints.max;
  keys_.push_back(KeyRange::only(key_bytes_.copy(key)));
  if (!selection_.as_of) {
    checkpoints_.push_back(checkpoints);
  }
}

IndexSearch::Candidates IndexSearch::next(size_t most) {
  keys_.clear();
  checkpoints_.clear();
  key_bytes_.reset();
  if (collecting_) {
    finish_sorting();
    collecting_ = false;
  } else if (cursor_) {
    cursor_->resume();
  }
  while (cursor_ && keys_.size() < most) {
    offer(cursor_->key(), {cursor_->stamp().checkpoint, cursor_->stamp().version});
    if (!cursor_->next_row()) {
      cursor_.reset();
    }
  }
  if (cursor_) {
    cursor_->park();
  }
  while (!hits_.empty() && keys_.size() < most) {
    const HitQueue::Hit& hit = hits_.pop();
    offer(hit.key, hit.checkpoints);
    if (const Tag tag = hit.tag) {
      Stream& stream = streams_[*tag];
      stream.round_size = std::min(2 * stream.round_size, kLargestRoundHits);
      read(stream, stream.round_size, tag, block_);
    }
  }
  block_.release(store_);
  return {keys_, checkpoints_};
}

}  // namespace asof
