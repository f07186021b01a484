#pragma once

#include "core/history/view.h"

namespace asof {

// Rows of one block and one stripe, with no wide value. Reading them column by column parses each
// column's header, and decodes each key, only once.
class RowRun {
 public:
  static constexpr size_t kMaxRows = 256;

  struct Source {
    PageStore& store;
    std::span<const uint32_t> columns;  // the projection's
    OverlayValues& overlaid;
    Arena& values;
    Arena& keys;
  };

  RowRun(const Source& source, const View::Member& member, const HeldBlock& block,
         std::span<const uint32_t> rows)
      : source_(source), member_(member), block_(block), rows_(rows) {}

  size_t size() const { return rows_.size(); }

  // These loops work on copies, which the compiler knows that `visit` cannot change.

  // Calls `visit(i, number, stamp)`.
  template <class Visit>
  void for_each_row(Visit visit) const {
    const Block block = *block_;
    const int64_t first = member_.first_number + block_.first_row();
    const std::span<const uint32_t> rows = rows_;
    for (size_t i = 0; i < rows.size(); ++i) {
      visit(i, first + rows[i], block.stamp(rows[i]));
    }
  }

  // Calls `visit(key, begin, end)` for each stretch of rows that share a key. All the keys are put
  // together first, since reading one straight after writing it would stall.
  template <class Visit>
  void for_each_key(Visit visit) const {
    struct Stretch {
      const char* key;
      uint32_t key_size;
      uint32_t end;
    };
    std::array<Stretch, kMaxRows> stretches;
    size_t count = 0;
    const Block block = *block_;
    const Bytes prefix = block.prefix();
    const std::span<const uint32_t> rows = rows_;
    Arena& keys = source_.keys;
    keys.reset();
    for (uint32_t end = 0, number = block_->key_of_row(rows.front()); end < rows.size(); ++number) {
      require_sound(number < block.keys(), "a row has no key");
      const uint32_t rows_end = block.rows_of(number).end;
      if (rows[end] >= rows_end) {
        continue;
      }
      while (++end < rows.size() && rows[end] < rows_end) {
      }
      Bytes key = block.suffix(number);
      if (!prefix.empty()) {
        char* whole = keys.allocate(prefix.size() + key.size());
        copy_short(whole, prefix);
        copy_short(whole + prefix.size(), key);
        key = {whole, prefix.size() + key.size()};
      }
      stretches[count++] = {key.data(), static_cast<uint32_t>(key.size()), end};
    }
    for (size_t i = 0, begin = 0; i < count; begin = stretches[i++].end) {
      visit(Bytes(stretches[i].key, stretches[i].key_size), begin, stretches[i].end);
    }
  }

  // Calls `visit(i, cell)` for the projection's nth column, and again for a row that has a new
  // value.
  template <class Visit>
  void for_each_value(size_t n, Visit visit) const {
    const Segment& segment = *member_.segment;
    const uint32_t column = source_.columns[n];
    if (const std::optional<Block::Column> stored = segment.column(*block_, column)) {
      const std::span<const uint32_t> rows = rows_;
      for (size_t i = 0; i < rows.size(); ++i) {
        const StoredCell cell = stored->cell(rows[i]);
        require_sound(cell.form == 0, "a descriptor does not match its rows");
        visit(i, cell.cell);
      }
    } else {
      for (size_t i = 0; i < size(); ++i) {
        visit(i, segment.fill_of(column));
      }
    }

    const int64_t first = block_.first_row();
    const Stripe* stripe =
        member_.overlays ? member_.overlays->stripe(source_.store, stripe_of(first + rows_[0]))
                         : nullptr;
    if (stripe == nullptr) {
      return;
    }
    std::array<uint32_t, kMaxRows> overlaid;
    size_t count = 0;
    for (uint32_t i = 0; i < size(); ++i) {
      overlaid[count] = i;
      count += static_cast<size_t>(stripe->overlaid().contains(offset_of(first + rows_[i])));
    }
    for (const uint32_t i : std::span(overlaid).first(count)) {
      const std::optional<ValuePlace> place =
          stripe->find_value(segment.id_of(column), offset_of(first + rows_[i]));
      if (place) {
        visit(i, source_.overlaid.read(source_.store, *place, segment.kind_of(column),
                                       source_.values));
      }
    }
  }

 private:
  const Source source_;
  const View::Member& member_;
  const HeldBlock& block_;
  const std::span<const uint32_t> rows_;
};

}  // namespace asof
