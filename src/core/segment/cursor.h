#pragma once

#include "core/segment/amendments.h"

namespace asof {

// Walks, in either direction, over a segment's rows that lie in a key range and a window.
// It skips deleted rows, and the blocks and nodes whose bounds miss the window.
class Cursor {
 public:
  // What a key's rows say about a checkpoint.
  struct Around {
    bool has_floor;           // a row is at or before it
    bool has_next;            // a row is after it
    int64_t next_checkpoint;  // of the first such row, or else kHighest
  };

  // `amendments` may be null.
  Cursor(Segment& segment, Amendments* amendments, PageStore& store, const Window& window,
         bool backward)
      : segment_(segment),
        amendments_(amendments),
        store_(store),
        window_(window),
        step_(backward ? -1 : 1) {}

  // Each of these three returns false if there is no such row, and has then released its block.
  bool start(const KeyRange& range);
  bool next_row() {
    if (covered_ && step_ > 0 && row_ + 1 < static_cast<int32_t>(wanted_.end)) {
      return ++row_ < static_cast<int32_t>(key_rows_.end) || step_to_next_key();
    }
    return settle(row_ + step_);
  }
  bool next_key() {
    return covered_ && step_ > 0 && key_rows_.end < wanted_.end ? step_to_next_key()
                                                                : seek_next_key();
  }

  // Forward: lists the rows from this one on that are in its block, as many as fit.
  // The next block is prefetched if most of this one is going to be read.
  std::span<const uint32_t> rows_ahead(std::span<uint32_t> room, bool reads_most);
  // `row` is one of those.
  bool next_after(uint32_t row) { return settle(static_cast<int32_t>(row + 1)); }

  // Moves to the key's last row at or before `checkpoint`, or else its first, whatever the window.
  Around seek_floor(int64_t checkpoint);
  // Forward: calls `visit(block, key number, row)` with that row of each key, up to `last_key`,
  // that has one at or before `checkpoint`, where the window ends. Returns what next_key() does.
  template <class Visit>
  bool for_each_floor(int64_t checkpoint, Bytes last_key, Visit visit);
  // Forward: a key that is roughly `keys` further on, and not below this one.
  std::string key_ahead(size_t keys) const;

  const HeldBlock& block() const { return block_; }
  uint32_t row() const { return row_; }  // in the block
  int64_t number() const { return block_.first_row() + row_; }
  Bytes key() const { return {key_.data(), key_size_}; }
  uint64_t head() const { return head_; }
  Stamp stamp() const { return block_->stamp(row_); }
  [[gnu::always_inline]] uint8_t flags() const {
    const uint8_t stored = block_->flags(row_);
    return amendments_ != nullptr ? amendments_->flags(store_, number(), stored) : stored;
  }

  // Between these two the cursor holds no page, and only key() and head() work.
  void park() { block_.release(store_); }
  void resume() { segment_.hold(store_, {zone_.get(), slot_}, block_); }

 private:
  // The next block, which is prefetched a little with each key of this one: the CPU does not
  // prefetch across pages, and drops a burst of requests.
  struct ReadAhead {
    const char* page = nullptr;
    size_t size = 0;
    size_t done = 0;
    size_t bytes_per_key = 0;

    void advance(size_t due) {
      for (due = std::min(due, size); done < due; done += kCacheLine) {
        prefetch_line(page + done);
      }
    }
  };

  int64_t first_row_from(Bytes key);
  void enter(BlockRef block);
  bool enter_block_from(int64_t& row);
  void enter_block_for_key(Stamp stamp);
  bool settle(int32_t row);
  bool is_wanted(const Block& block, uint32_t row) const {
    return (!has_deleted_ || (deleted_[row / 64] >> (row % 64) & 1) == 0) &&
           (in_window_ || (window_.checkpoints.contains(block.checkpoint(row)) &&
                           window_.contains(block.stamp(row))));
  }
  bool skip_to_window(int32_t& row) const;
  uint32_t end_of_whole_keys(Bytes last_key) const;
  void load_key(uint32_t key);
  bool step_to_next_key();
  bool seek_next_key();
  Around seek_kept_floor(Stamp bound);

  Segment& segment_;
  Amendments* const amendments_;
  PageStore& store_;
  const Window window_;
  const int32_t step_;
  int64_t begin_ = 0;  // the key range, as rows of the segment
  int64_t end_ = 0;

  std::shared_ptr<IndexNode> zone_;
  uint32_t slot_ = 0;
  size_t blocks_entered_ = 0;
  ReadAhead ahead_;
  HeldBlock block_;
  RowSpan wanted_;          // the block's rows in the key range
  bool in_window_ = false;  // all of them are
  bool has_deleted_ = false;
  bool covered_ = false;           // in_window_ and not has_deleted_
  std::vector<uint64_t> deleted_;  // a bit for each row of the block

  int32_t row_ = 0;
  uint32_t key_number_ = 0;
  RowSpan key_rows_;
  std::string key_;
  std::string sought_key_;
  size_t key_size_ = 0;
  uint64_t prefix_head_ = 0;
  uint64_t head_ = 0;
};

[[gnu::always_inline]] inline void Cursor::load_key(uint32_t key) {
  const size_t keys_passed = step_ > 0 ? key + 1 : block_->keys() - key;
  ahead_.advance(keys_passed * ahead_.bytes_per_key);
  key_number_ = key;
  key_rows_ = block_->rows_of(key);
  const Bytes suffix = block_->suffix(key);
  const size_t prefix_size = block_->prefix().size();
  key_size_ = prefix_size + suffix.size();
  if (key_.size() < key_size_) [[unlikely]] {
    key_.resize(key_size_);
  }
  copy_short(key_.data() + prefix_size, suffix);
  // Not read back from key_, which would have to wait for the stores.
  head_ = prefix_head_ | (prefix_size < sizeof head_ ? head_of(suffix) >> (8 * prefix_size) : 0);
}

// Forward, within the block.
[[gnu::always_inline]] inline bool Cursor::step_to_next_key() {
  require_sound(key_number_ + 1 < block_->keys(), "a row has no key");
  load_key(key_number_ + 1);
  row_ = static_cast<int32_t>(key_rows_.begin);
  return true;
}

[[gnu::always_inline]] inline Cursor::Around Cursor::seek_floor(int64_t checkpoint) {
  const Stamp bound{checkpoint, kHighest};
  const bool spans_blocks = block_->goes_on(key_number_) || block_->began_earlier(key_number_);
  if (spans_blocks && ((block_->goes_on(key_number_) && block_->next_checkpoint() <= checkpoint) ||
                       (block_->began_earlier(key_number_) && block_->checkpoint(0) > checkpoint)))
      [[unlikely]] {
    enter_block_for_key(bound);
  }
  if (has_deleted_ || (spans_blocks && amendments_ != nullptr)) [[unlikely]] {
    return seek_kept_floor(bound);
  }
  if (const uint32_t last = key_rows_.end - 1; block_->checkpoint(last) <= checkpoint) {
    row_ = static_cast<int32_t>(last);
    const bool goes_on = block_->goes_on(key_number_);
    return {true, goes_on, goes_on ? block_->next_checkpoint() : kHighest};
  }
  const uint32_t after = block_->first_above({key_rows_.begin, key_rows_.end - 1}, bound);
  const bool has_floor = after > key_rows_.begin;
  row_ = static_cast<int32_t>(has_floor ? after - 1 : after);
  return {has_floor, true, block_->checkpoint(after)};
}

template <class Visit>
bool Cursor::for_each_floor(int64_t checkpoint, Bytes last_key, Visit visit) {
  for (bool more = true; more;) {
    if (key() > last_key) {
      return true;
    }
    const uint32_t end = has_deleted_ ? 0 : end_of_whole_keys(last_key);
    if (end <= key_number_) {
      if (seek_floor(checkpoint).has_floor) {
        visit(*block_, key_number_, row_);
      }
      more = next_key();
      continue;
    }
    const Block block = *block_;  // a copy, which the compiler knows that `visit` cannot change
    RowSpan rows;
    for (uint32_t number = key_number_; number < end; ++number) {
      ahead_.advance((number + 1) * ahead_.bytes_per_key);
      rows = block.rows_of(number);
      const uint32_t after =
          in_window_ || block.checkpoint(rows.end - 1) <= checkpoint
              ? rows.end
              : block.first_above({rows.begin, rows.end - 1}, {checkpoint, kHighest});
      if (after > rows.begin) {
        visit(block, number, after - 1);
      }
    }
    key_number_ = end - 1;
    key_rows_ = rows;
    more = settle(static_cast<int32_t>(rows.end));
  }
  return false;
}

}  // namespace asof
