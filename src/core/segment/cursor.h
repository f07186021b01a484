#pragma once

#include "core/segment/segment.h"

namespace asof {

// Walks, in either direction, over a segment's rows that lie in a key range and a window.
// It skips the blocks and nodes whose bounds miss the window.
class Cursor {
 public:
  // What a key's rows say about a checkpoint.
  struct Around {
    bool has_floor;                          // a row is at or before it
    std::optional<int64_t> next_checkpoint;  // of the first row after it
  };

  Cursor(Segment& segment, PageStore& store, const Window& window, bool backward)
      : segment_(segment), store_(store), window_(window), step_(backward ? -1 : 1) {}

  // Each of these three returns false if there is no such row, and has then released its block.
  bool start(const KeyRange& range);
  bool next_row() {
    if (covered_ && step_ > 0 && row_ + 1 < static_cast<int32_t>(wanted_.end)) {
      return ++row_ < static_cast<int32_t>(key_rows_.end) || step_to_next_key();
    }
    return settle(row_ + step_);
  }
  bool next_key();

  // Moves to the key's last row at or before `checkpoint`, or else its first, whatever the window.
  Around seek_floor(int64_t checkpoint);

  Segment& segment() const { return segment_; }
  const Block& block() const { return *block_; }
  uint32_t row() const { return row_; }
  Bytes key() const { return {key_.data(), key_size_}; }
  uint64_t head() const { return head_; }
  Stamp stamp() const { return block_->stamp(row_); }
  uint8_t flags() const { return block_->flags(row_); }

  // Between these two the cursor holds no page, and only key() and head() work.
  void park() { block_.release(store_); }
  void resume() { segment_.hold(store_, {zone_.get(), slot_}, block_); }

 private:
  int64_t first_row_from(Bytes key);
  void enter(BlockRef block);
  bool enter_block_from(int64_t& row);
  void enter_block_for_key(Stamp stamp);
  bool settle(int32_t row);
  bool skip_to_window(int32_t& row) const;
  void load_key(uint32_t key);
  bool step_to_next_key();

  Segment& segment_;
  PageStore& store_;
  const Window window_;
  const int32_t step_;
  int64_t begin_ = 0;  // the key range, as rows of the segment
  int64_t end_ = 0;

  std::shared_ptr<IndexNode> zone_;
  uint32_t slot_ = 0;
  size_t blocks_entered_ = 0;
  HeldBlock block_;
  RowSpan wanted_;        // the block's rows in the key range
  bool covered_ = false;  // all of which are in the window

  int32_t row_ = 0;
  uint32_t key_number_ = 0;
  RowSpan key_rows_;
  std::string key_;
  size_t key_size_ = 0;
  uint64_t prefix_head_ = 0;
  uint64_t head_ = 0;
};

}  // namespace asof
