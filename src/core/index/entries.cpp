#include "core/index/entries.h"

namespace asof {
namespace {

class EntryMaker {
 public:
  EntryMaker(const IndexedPart& part, const SecondaryIndex& index, PageStore& store,
             const std::function<void(const IndexEntry&)>& visit)
      : part_(part),
        segment_(*part.member.segment),
        index_(index),
        store_(store),
        visit_(visit),
        cells_(index.columns().size()) {}

  void run() {
    if (part_.is_overlay()) {
      read_overlaid_rows();
    } else {
      read_stored_rows();
    }
    block_.release(store_);
    overlaid_.release(store_);
    close_entry(std::nullopt);
  }

 private:
  void read_stored_rows() {
    for (int64_t first = 0; first < segment_.descriptor().rows; first += block_->rows()) {
      NodeCache::instance().trim();
      segment_.hold_row(store_, first, block_);
      for (uint32_t key = 0; key < block_->keys(); ++key) {
        load_key(key);
        const RowSpan rows = block_->rows_of(key);
        for (uint32_t row = rows.begin; row < rows.end; ++row) {
          read_stored_row(row, row > rows.begin);
        }
      }
    }
  }

  // A key's rows mostly agree, so the value is seldom made again.
  void read_stored_row(uint32_t row, bool follows_same_key) {
    bool same = follows_same_key && unpacked_.used() == 0;
    if (unpacked_.used() > 0) {
      unpacked_.reset();
    }
    for (size_t i = 0; i < cells_.size(); ++i) {
      const uint32_t column = index_.columns()[i];
      const Cell cell = segment_.cell(store_, *block_, column, row, unpacked_);
      same = same && cell.equals(cells_[i], segment_.kind_of(column));
      cells_[i] = cell;
    }
    if (!same) {
      add_row(row);
    } else if (open_) {
      extend_entry(row);
    }
  }

  void read_overlaid_rows() {
    std::vector<int64_t> stripes;
    Cursor cursor(part_.stored, nullptr, store_, {}, false);
    for (bool more = cursor.start({}); more; more = cursor.next_key()) {
      if (const int64_t stripe = cursor.stamp().checkpoint;
          index_.has_field(static_cast<uint32_t>(cursor.head())) &&
          (stripes.empty() || stripes.back() != stripe)) {
        stripes.push_back(stripe);
      }
    }
    for (const int64_t stripe : stripes) {
      for (const uint32_t offset : covered_offsets(stripe)) {
        require_sound(stripe >= 0 && stripe <= stripe_of(segment_.descriptor().rows),
                      "an overlay lies outside its segment");
        read_overlaid_row((stripe << kStripeBits) + offset);
      }
    }
  }

  std::vector<uint32_t> covered_offsets(int64_t stripe) {
    const StoredStripe stored = read_stripe(part_.stored, store_, stripe);
    std::vector<uint32_t> offsets;
    for (size_t i = 0; i < stored.fields.size(); ++i) {
      if (index_.has_field(stored.fields[i])) {
        require_sound(stored.coverage[i].count() <= kStripeRows, "an overlay's counts are wrong");
        stored.coverage[i].for_each_batch([&](std::span<const uint32_t> batch) {
          std::vector<uint32_t> both;
          std::ranges::set_union(offsets, batch, std::back_inserter(both));
          offsets = std::move(both);
        });
      }
    }
    return offsets;
  }

  void read_overlaid_row(int64_t number) {
    NodeCache::instance().trim();
    unpacked_.reset();
    const uint32_t row = segment_.hold_row(store_, number, block_);
    load_key(block_->key_of_row(row));
    const Stripe* stripe = part_.member.overlays->stripe(store_, stripe_of(number));
    for (size_t i = 0; i < cells_.size(); ++i) {
      const uint32_t column = index_.columns()[i];
      const std::optional<ValuePlace> place =
          stripe != nullptr ? stripe->find_value(segment_.id_of(column), offset_of(number))
                            : std::nullopt;
      cells_[i] = place ? overlaid_.read(store_, *place, segment_.kind_of(column), unpacked_)
                        : segment_.cell(store_, *block_, column, row, unpacked_);
    }
    add_row(row);
  }

  void load_key(uint32_t key) { key_.assign(block_->prefix()).append(block_->suffix(key)); }

  // The row has key_ and cells_.
  void add_row(uint32_t row) {
    value_.clear();
    const bool has_value = index_.append_value(key_, cells_, value_);
    value_.resize(std::min(value_.size(), kMaxIndexedSize));
    const int64_t number = block_.first_row() + row;
    const int64_t checkpoint = block_->checkpoint(row);
    const bool follows = open_ && number == end_row_ && key_ == entry_.key;
    if (follows && has_value && value_ == entry_.value) {
      extend_entry(row);
      return;
    }
    close_entry(follows ? std::optional(IndexEntry::Successor{number, checkpoint}) : std::nullopt);
    open_ = has_value;
    entry_value_.swap(value_);
    entry_ = {entry_value_, entry_key_.assign(key_), number, {checkpoint, checkpoint}, {}};
    end_row_ = number + 1;
  }

  void extend_entry(uint32_t row) {
    entry_.checkpoints.max = block_->checkpoint(row);
    ++end_row_;
  }

  void close_entry(std::optional<IndexEntry::Successor> successor) {
    if (open_) {
      entry_.successor = successor;
      visit_(entry_);
    }
  }

  const IndexedPart& part_;
  Segment& segment_;
  const SecondaryIndex& index_;
  PageStore& store_;
  const std::function<void(const IndexEntry&)>& visit_;

  HeldBlock block_;
  OverlayValues overlaid_;
  Arena unpacked_;
  std::string key_;
  std::vector<Cell> cells_;
  std::string value_;

  bool open_ = false;
  IndexEntry entry_;
  std::string entry_value_;
  std::string entry_key_;
  int64_t end_row_ = 0;
};

}  // namespace

void for_each_entry(const IndexedPart& part, const SecondaryIndex& index, PageStore& store,
                    const std::function<void(const IndexEntry&)>& visit) {
  EntryMaker(part, index, store, visit).run();
}

}  // namespace asof
