#pragma once

#include "core/history/row_run.h"
#include "core/history/validity.h"

namespace asof {

struct Projection {
  std::vector<uint32_t> columns;  // of the layout
  bool validity = false;

  static Projection all_columns(const Layout& layout);
};

// Receives rows in batches.
class RowSink {
 public:
  // The row has the projection's cells, and borrows its bytes for the length of the call.
  virtual void add(const Row& row) = 0;
  // The same for several, faster. If it returns false, they come one by one.
  virtual bool add_run(const RowRun& /*run*/) { return false; }
  // Ends a batch, if the projection asks for validity: one for each row.
  virtual void set_validities(std::span<const Validity> /*validities*/) {}

 protected:
  ~RowSink() = default;
};

// Rules rows out before they are built. Not every row is shown to it.
class RunFilter {
 public:
  virtual std::span<const uint32_t> columns() const = 0;  // of the layout
  // Lists the places in the run of the rows that may be wanted, and returns their count.
  virtual size_t select(const RowRun& run, std::span<uint32_t> passed) = 0;
  virtual void note_removed(size_t rows) = 0;

 protected:
  ~RunFilter() = default;
};

// The projected columns of the block that a cursor is in, with their headers parsed once.
class BlockColumns {
 public:
  const std::optional<Block::Column>* of(const Segment& segment, const HeldBlock& block,
                                         std::span<const uint32_t> columns) {
    if (block->prefix().data() != address_ || block.first_row() != first_row_) [[unlikely]] {
      parse(segment, block, columns);
    }
    return parsed_.data();
  }
  void parse(const Segment& segment, const HeldBlock& block, std::span<const uint32_t> columns);

 private:
  const char* address_ = nullptr;
  int64_t first_row_ = 0;
  std::vector<std::optional<Block::Column>> parsed_;
};

// Where the ways of reading put their rows: it projects them and keeps batches bounded.
class Output {
 public:
  Output(const View& view, PageStore& store, Projection projection, RowSink& sink);

  const Projection& projection() const { return projection_; }
  void set_filter(RunFilter* filter) { filter_ = filter; }
  bool has_filter() const { return filter_ != nullptr; }
  // Whether `valid` is best told from the neighbours of each row. A filter leaves few enough to
  // look up.
  bool wants_neighbours() const { return projection_.validity && !has_filter(); }

  void begin_batch(size_t max_rows) {
    room_ = max_rows_ = max_rows;
    bytes_ = 0;
  }
  // How many more rows the batch may take. Wide rows end it early.
  size_t room() const { return bytes_ < kMaxBatchBytes ? room_ : 0; }

  // `sequel()` is called only if the projection has validity. `parsed` is for a caller that emits
  // many rows of the block.
  template <class MakeSequel>
  [[gnu::always_inline]] void emit(const View::Member& member, const HeldBlock& block, uint32_t row,
                                   Bytes key, Stamp stamp, uint8_t flags, MakeSequel sequel,
                                   BlockColumns* parsed = nullptr) {
    const Segment& segment = *member.segment;
    const int64_t number = block.first_row() + row;
    const std::span<const uint32_t> columns = projection_.columns;
    size_t bytes = key.size() + columns.size() * sizeof(Cell);
    const Stripe* stripe = member.overlays ? overlaying(*member.overlays, number) : nullptr;
    const std::optional<Block::Column>* stored =
        parsed != nullptr ? parsed->of(segment, block, columns) : nullptr;
    for (size_t i = 0; i < columns.size(); ++i) {
      const uint32_t column = columns[i];
      const Cell cell = stripe != nullptr ? overlaid_cell(*stripe, segment, block, column, row)
                        : stored != nullptr && stored[i]
                            ? segment.unpack(store_, stored[i]->cell(row), unpacked_)
                            : segment.cell(store_, *block, column, row, unpacked_);
      bytes += segment.kind_of(column) == ColumnKind::kBytes ? cell.bytes().size() : 0;
      cells_[i] = cell;
    }
    sink_.add({key, stamp, flags, cells_, member.first_number + number});
    if (projection_.validity) {
      validity_.note(key, stamp, flags, sequel());
    }
    if (unpacked_.used() > 0) [[unlikely]] {
      unpacked_.reset();
    }
    bytes_ += bytes;
    --room_;
  }
  void emit(const View::Member& member, const HeldBlock& block, uint32_t row, Bytes key,
            BlockColumns* parsed = nullptr) {
    const Stamp stamp = block->stamp(row);
    emit(
        member, block, row, key, stamp, member.flags(store_, block, row),
        [&] { return Sequel::unknown(stamp); }, parsed);
  }

  // Emits or rules out leading rows, at least one, and returns how many. They rise, or fall within
  // one key.
  size_t emit_run(const View::Member& member, const HeldBlock& block,
                  std::span<const uint32_t> rows);

  // Lets go of all pages, and returns the count of rows in the batch.
  size_t end_batch(Adjacency adjacency);

 private:
  static constexpr size_t kMaxBatchBytes = size_t{1} << 20;

  size_t emit_all_of(const View::Member& member, const HeldBlock& block,
                     std::span<const uint32_t> rows);
  // Null unless the row has new values.
  const Stripe* overlaying(OverlayStack& overlays, int64_t row) {
    const Stripe* stripe = overlays.stripe(store_, stripe_of(row));
    return stripe != nullptr && stripe->overlaid().contains(offset_of(row)) ? stripe : nullptr;
  }
  Cell overlaid_cell(const Stripe& stripe, const Segment& segment, const HeldBlock& block,
                     uint32_t column, uint32_t row);

  PageStore& store_;
  const Projection projection_;
  RowSink& sink_;
  RunFilter* filter_ = nullptr;
  ValidityResolver validity_;
  std::vector<Cell> cells_;
  BlockColumns run_columns_;
  Arena unpacked_;
  Arena keys_;
  OverlayValues overlaid_;
  size_t max_rows_ = 0;
  size_t room_ = 0;
  size_t bytes_ = 0;
};

}  // namespace asof
