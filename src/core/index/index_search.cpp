#include "core/index/index_search.h"

namespace asof {
namespace {

// A stream is read in growing rounds, so that LIMIT stops it early.
constexpr size_t kFirstRoundHits = 16;
constexpr size_t kLargestRoundHits = 256;
constexpr size_t kMaxStreams = 512;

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
  return range.lower <= key && (!range.upper || key < *range.upper);
}

}  // namespace

auto IndexSearch::goes_later() const {
  return [backward = selection_.backward](const Hit& a, const Hit& b) {
    if (a.head != b.head) {
      return (a.head > b.head) != backward;
    }
    const int order = a.key.compare(b.key);
    return order != 0 ? (order > 0) != backward : a.checkpoints.min > b.checkpoints.min;
  };
}

void IndexSearch::start(const Selection& selection, const KeyRange& keys) {
  selection_ = selection;
  bounds_ = keys;
  streams_.clear();
  collecting_ = true;
  hits_.clear();
  memory_ = 0;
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

inline bool IndexSearch::is_wanted(const IndexEntry& entry, const View::Member& member,
                                   Interval wanted) {
  if (!entry.checkpoints.overlaps(wanted)) {
    return false;
  }
  const bool has_ended =
      selection_.as_of && entry.successor &&
      entry.successor->checkpoint <= std::min(*selection_.as_of, member.last_checkpoint()) &&
      !(member.overlays && member.overlays->is_deleted(store_, entry.successor->row));
  return !has_ended;
}

void IndexSearch::add_values(std::span<const KeyRange> values) {
  NodeCache::instance().trim();
  for (const View::Member& member : view_) {
    if (wanted_checkpoints(member).empty()) {
      continue;
    }
    for_each_part(member, index_, [&](const IndexedPart& part) {
      const Sidecar* stored = part.sidecar(index_);
      if (stored == nullptr) {
        read_rows(part, values);
      } else if (!stored->empty()) {
        Segment& sidecar = part.stored.open(*stored, index_.sidecar_layout());
        const Stream all{&member, &sidecar, 0, sidecar.descriptor().rows, kFirstRoundHits};
        for (const KeyRange& range : values) {
          range.exact ? search_value(all, cut_value(range.lower)) : search_range(all, range);
        }
      }
    });
  }
  block_.release(store_);
}

void IndexSearch::read_rows(const IndexedPart& part, std::span<const KeyRange> values) {
  const Interval wanted = wanted_checkpoints(part.member);
  for_each_entry(part, index_, store_, [&](const IndexEntry& entry) {
    const auto range = std::ranges::partition_point(
        values, [&](const KeyRange& earlier) { return ends_before(earlier, entry.value); });
    if (range != values.end() && cut_value(range->lower) <= entry.value &&
        holds_key(bounds_, entry.key) && is_wanted(entry, part.member, wanted)) {
      add_hit(entry.key, entry.checkpoints.intersection(wanted), kNoStream);
    }
  });
}

void IndexSearch::search_value(Stream stream, Bytes value) {
  Segment& sidecar = *stream.sidecar;
  const KeyHash hash(value);
  if (!sidecar.may_contain(store_, value, hash)) {
    return;
  }
  sidecar.hold(store_, sidecar.block_for(store_, value, kFirstStamp), block_);
  const uint32_t found = block_->find_key(value, hash);
  if (found == block_->keys()) {
    return;
  }
  stream.begin = block_.first_row() + block_->rows_of(found).begin;
  stream.end = block_->goes_on(found) ? first_row_from(sidecar, std::string(value) + '\0')
                                      : block_.first_row() + block_->rows_of(found).end;
  if (!bounds_.lower.empty()) {
    stream.begin = first_row_of_key(stream, bounds_.lower);
  }
  if (bounds_.upper) {
    stream.end = first_row_of_key(stream, *bounds_.upper);
  }
  read(stream, streams_.size() < kMaxStreams ? stream.round_size : SIZE_MAX, streams_.size());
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
  read(stream, SIZE_MAX, kNoStream);
}

int64_t IndexSearch::first_row_from(Segment& sidecar, Bytes value) {
  NodeCache::instance().trim();
  sidecar.hold(store_, sidecar.block_for(store_, value, kFirstStamp), block_);
  const uint32_t found = block_->lower_bound(value);
  return block_.first_row() +
         (found < block_->keys() ? block_->rows_of(found).begin : block_->rows());
}

// The stream has one value.
int64_t IndexSearch::first_row_of_key(const Stream& stream, Bytes key) {
  return static_cast<int64_t>(first_where(stream.begin, stream.end, [&](size_t number) {
    const uint32_t row = stream.sidecar->hold_row(store_, static_cast<int64_t>(number), block_);
    unpacked_.reset();
    return StoredEntries(*stream.sidecar, *block_).key(store_, row, unpacked_) >= key;
  }));
}

// Takes up to `most` hits off the stream. If it has more rows, the last hit gets `tag`.
void IndexSearch::read(Stream& stream, size_t most, size_t tag) {
  const Interval wanted = wanted_checkpoints(*stream.member);
  const auto upcoming = [&] { return selection_.backward ? stream.end - 1 : stream.begin; };
  const auto goes_on = [&] { return stream.begin < stream.end && most > 0; };
  while (goes_on()) {
    NodeCache::instance().trim();
    stream.sidecar->hold_row(store_, upcoming(), block_);
    const StoredEntries entries(*stream.sidecar, *block_);
    while (goes_on() && block_.holds(*stream.sidecar, upcoming())) {
      const auto row = static_cast<uint32_t>(upcoming() - block_.first_row());
      selection_.backward ? --stream.end : ++stream.begin;
      const IndexEntry entry = entries.entry(row);
      if (!is_wanted(entry, *stream.member, wanted)) {
        continue;
      }
      if (const Bytes key = entries.key(store_, row, unpacked_); holds_key(bounds_, key)) {
        add_hit(key, entry.checkpoints.intersection(wanted),
                --most == 0 && stream.begin < stream.end ? tag : kNoStream);
      }
      if (unpacked_.used() > 0) [[unlikely]] {
        unpacked_.reset();
      }
    }
  }
}

void IndexSearch::add_hit(Bytes key, Interval checkpoints, size_t stream) {
  hits_.push_back(
      {head_of(key), std::string(key), selection_.as_of ? Interval{} : checkpoints, stream});
  std::push_heap(hits_.begin(), hits_.end(), goes_later());
  memory_ += sizeof(Hit) + key.size();
  if (collecting_ && memory_ > memory_limit_ / 2) {
    spill_hits();
  }
}

void IndexSearch::spill_hits() {
  PendingRows& spilled =
      spilled_ ? *spilled_
               : spilled_.emplace(layout_of_hits(), scratch_, OnRepeat::kReplace, false);
  for (const Hit& hit : hits_) {
    spilled.add({hit.key, {hit.checkpoints.min, hit.checkpoints.max}, 0, {}});
  }
  spilled.spill();
  hits_.clear();
  memory_ = 0;
}

void IndexSearch::finish_sorting() {
  if (!spilled_) {
    return;
  }
  for (Stream& stream : streams_) {
    read(stream, SIZE_MAX, kNoStream);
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
    std::pop_heap(hits_.begin(), hits_.end(), goes_later());
    offer(hits_.back().key, hits_.back().checkpoints);
    const size_t tag = hits_.back().stream;
    hits_.pop_back();
    if (tag != kNoStream) {
      Stream& stream = streams_[tag];
      stream.round_size = std::min(2 * stream.round_size, kLargestRoundHits);
      read(stream, stream.round_size, tag);
    }
  }
  block_.release(store_);
  return {keys_, checkpoints_};
}

}  // namespace asof
