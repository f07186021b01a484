#include "core/segment/cursor.h"

#include <algorithm>
#include <numeric>

namespace asof {
namespace {

constexpr size_t kBlocksBeforeReadAhead = 2;
constexpr size_t kMostBlocksAhead = 32;

}  // namespace

int64_t Cursor::first_row_from(Bytes key) {
  segment_.hold(store_, segment_.block_for(store_, key, kFirstStamp), block_);
  const uint32_t found = block_->lower_bound(key);
  return block_.first_row() +
         (found < block_->keys() ? block_->rows_of(found).begin : block_->rows());
}

bool Cursor::start(const KeyRange& range) {
  const auto find_begin = [&] { begin_ = range.lower.empty() ? 0 : first_row_from(range.lower); };
  const auto find_end = [&] {
    end_ = range.upper ? first_row_from(*range.upper) : segment_.descriptor().rows;
  };
  // The block found last stays held, so find the starting end last.
  if (step_ > 0) {
    find_end();
    find_begin();
  } else {
    find_begin();
    find_end();
  }
  int64_t row = step_ > 0 ? begin_ : end_ - 1;
  return enter_block_from(row) && settle(static_cast<int32_t>(row - block_.first_row()));
}

void Cursor::enter(BlockRef block) {
  if (block.zone != zone_.get()) {
    zone_ = block.zone->shared_from_this();
    NodeCache::instance().trim();
  }
  slot_ = block.slot;
  segment_.hold(store_, block, block_);
  ahead_ = {};
  if (const uint32_t next = slot_ + step_;
      ++blocks_entered_ > kBlocksBeforeReadAhead && next < zone_->size()) {
    const Extent& extent = zone_->child(next).extent;
    if (const char* page = store_.prefetch(extent.hint, extent.size + kChecksumSize)) {
      ahead_ = {page, extent.size, 0, extent.size / block_->keys() + kCacheLine / 4};
    }
  }
  const auto in_block = [&](int64_t row) {
    return static_cast<uint32_t>(std::clamp<int64_t>(row - block_.first_row(), 0, block_->rows()));
  };
  wanted_ = {in_block(begin_), in_block(end_)};
  has_deleted_ = amendments_ != nullptr &&
                 amendments_->mark_deleted(store_, block_.first_row(), block_->rows(), deleted_);
  in_window_ = window_.covers(zone_->child(slot_).window);
  covered_ = in_window_ && !has_deleted_;
  key_rows_ = {};
  const Bytes prefix = block_->prefix();
  key_.resize(std::max(key_.size(), prefix.size()));
  prefix.copy(key_.data(), prefix.size());
  prefix_head_ = head_of(prefix);
}

// Enters the first block from `row` on that overlaps the window, and moves `row` into it.
bool Cursor::enter_block_from(int64_t& row) {
  if (amendments_ != nullptr && begin_ <= row && row < end_) {
    row = amendments_->first_kept(store_, row, step_ > 0 ? end_ : begin_ - 1);
  }
  IndexNode* node = nullptr;
  while (begin_ <= row && row < end_) {
    if (node == nullptr) {
      node = zone_ && zone_->holds_row(row) ? zone_.get() : &segment_.root(store_);
    }
    uint32_t slot = node->slot_of_row(row);
    while (slot < node->size() && !window_.overlaps(node->child(slot).window)) {
      slot += step_;
    }
    if (slot >= node->size()) {
      row = step_ > 0 ? node->end_row() : node->first_row() - 1;
      node = nullptr;
      NodeCache::instance().trim();
      continue;
    }
    row = std::clamp(row, node->first_row(slot), node->child(slot).end_row - 1);
    if (node->level() > 0) {
      node = &segment_.child(store_, *node, slot);
    } else if (begin_ <= row && row < end_) {
      enter({node, slot});
      return true;
    }
  }
  block_.release(store_);
  return false;
}

bool Cursor::skip_to_window(int32_t& row) const {
  const auto count = static_cast<uint32_t>(wanted_.end - wanted_.begin);
  for (; row - wanted_.begin < count; row += step_) {
    if (is_wanted(*block_, row)) {
      return true;
    }
  }
  return false;
}

// The number after the block's last key that ends in it, is in the range and is not above
// `last_key`.
uint32_t Cursor::end_of_whole_keys(Bytes last_key) const {
  const Block& block = *block_;
  const uint32_t last = block.keys() - 1;
  const uint32_t end = wanted_.end < block.rows() ? block.key_of_row(wanted_.end)
                       : block.goes_on(last)      ? last
                                                  : block.keys();
  return block.compare_key(last, last_key) <= 0 ? end : std::min(end, block.lower_bound(last_key));
}

std::string Cursor::key_ahead(size_t keys) const {
  const size_t blocks = std::min(keys / block_->keys(), kMostBlocksAhead);
  const Bytes fence = zone_->fence_key(std::min<size_t>(slot_ + blocks, zone_->size() - 1));
  const uint32_t last = block_->keys() - 1;
  return std::max(std::string(key()),
                  block_->compare_key(last, fence) < 0 ? std::string(fence) : block_->key(last));
}

std::span<const uint32_t> Cursor::rows_ahead(std::span<uint32_t> room, bool reads_most) {
  size_t count = 0;
  if (covered_) {
    count = std::min<size_t>(room.size(), wanted_.end - row_);
    std::iota(room.begin(), room.begin() + static_cast<ptrdiff_t>(count), row_);
  } else {
    const Block block = *block_;
    for (uint32_t row = row_; count < room.size() && row < wanted_.end; ++row) {
      room[count] = row;
      count += static_cast<size_t>(is_wanted(block, row));
    }
  }
  if (reads_most) {
    ahead_.advance(ahead_.size * (room[count - 1] + 1) / block_->rows());
  }
  return room.first(count);
}

// Moves to the first wanted row from `row` on, which may be just outside the block.
bool Cursor::settle(int32_t row) {
  while (!skip_to_window(row)) {
    int64_t next = block_.first_row() + (step_ > 0 ? int64_t{block_->rows()} : -1);
    if (!enter_block_from(next)) {
      return false;
    }
    row = static_cast<int32_t>(next - block_.first_row());
  }
  row_ = row;
  const auto number = static_cast<uint32_t>(row);
  if (number < key_rows_.begin || number >= key_rows_.end) {
    // Each key has a row, so the new key is no more keys away than the new row is rows.
    if (key_rows_.empty()) {
      load_key(block_->key_of_row(number));
    } else if (number >= key_rows_.end) {
      load_key(
          block_->key_of_row(number, key_number_ + 1, key_number_ + 1 + number - key_rows_.end));
    } else {
      load_key(block_->key_of_row(
          number, key_number_ - std::min(key_number_, key_rows_.begin - number), key_number_));
    }
    require_sound(key_rows_.begin <= number && number < key_rows_.end, "a row has no key");
  }
  return true;
}

// Enters the block of the current key that has its last row at or before `stamp`.
void Cursor::enter_block_for_key(Stamp stamp) {
  BlockRef place{zone_.get(), zone_->slot_for(key(), stamp)};
  if (place.slot == 0 || place.slot + 1 == zone_->size()) {
    place = segment_.block_for(store_, key(), stamp);
  }
  const int64_t distance = place.zone->first_row(place.slot) - block_.first_row();
  if (distance != 0) {
    sought_key_.assign(key());
    enter(place);
    load_key(distance > 0 ? 0 : block_->keys() - 1);
    require_sound(key() == sought_key_, "a key is not where the index has it");
  }
}

Cursor::Around Cursor::seek_kept_floor(Stamp bound) {
  const int64_t after = block_->first_above(key_rows_, bound);
  const std::optional<KeptRow> floor =
      find_kept_row(segment_, *amendments_, store_, block_, key_number_, after - 1, -1);
  const std::optional<KeptRow> next =
      find_kept_row(segment_, *amendments_, store_, block_, key_number_, after, 1);
  const std::optional<KeptRow> found = floor ? floor : next;
  if (!found) {
    corrupt("a key is not where the index has it");
  }
  if (!block_.holds(segment_, found->number)) {
    enter(segment_.block_of_row(store_, found->number));
    load_key(block_->key_of_row(found->number - block_.first_row()));
  }
  row_ = static_cast<int32_t>(found->number - block_.first_row());
  return {floor.has_value(), next.has_value(), next ? next->checkpoint : kHighest};
}

bool Cursor::seek_next_key() {
  if (step_ > 0 ? block_->goes_on(key_number_) : block_->began_earlier(key_number_)) {
    const int64_t from = block_.first_row();
    enter_block_for_key(step_ > 0 ? kLastStamp : kFirstStamp);
    require_sound((block_.first_row() - from) * step_ > 0, "a key is not where the index has it");
  }

  return settle(static_cast<int32_t>(step_ > 0 ? key_rows_.end : key_rows_.begin - 1));
}

}  // namespace asof
