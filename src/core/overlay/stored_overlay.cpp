#include "core/overlay/stored_overlay.h"

#include <algorithm>

#include "core/segment/cursor.h"

namespace asof {

const Layout& overlay_layout() {
  static const Layout layout{0, {{1, ColumnKind::kInteger, 0}, {2, ColumnKind::kBytes, 0}}, {}};
  return layout;
}

const ColumnSpec* find_field(const Layout& layout, uint32_t id) {
  if (id == kDeletionField.id || id == kFlagsField.id) {
    return id == kFlagsField.id ? &kFlagsField : &kDeletionField;
  }
  const auto found = std::ranges::lower_bound(layout.columns, id, {}, &ColumnSpec::id);
  return found != layout.columns.end() && found->id == id ? &*found : nullptr;
}

void append_stripe_key(std::string& key, int64_t stripe, uint32_t field) {
  append(key, __builtin_bswap64(static_cast<uint64_t>(stripe) << 32 | field));
}

OverlayWriter::OverlayWriter(uint64_t target, PageStore& store)
    : writer_(overlay_layout(), store), summary_{target, {}} {}

void OverlayWriter::write_row(uint32_t column, Cell cell) {
  std::array<Cell, 2> cells{};
  cells[column] = cell;
  writer_.add({key_, {stripe_, rows_++}, 0, cells});
}

void OverlayWriter::add_slowly(const ColumnSpec& field, int64_t row, Cell value) {
  if (stripe_of(row) != stripe_ || field.id != field_.id) {
    close_field();
    if (stripe_of(row) != stripe_) {
      previous_offsets_.clear();
    }
    stripe_ = stripe_of(row);
    field_ = field;
    key_.clear();
    append_stripe_key(key_, stripe_, field.id);
  }
  offsets_.push_back(offset_of(row));
  if (field.id != kDeletionField.id) {
    write_row(value_column(field.kind), value);
  }
  if (field.id == kFlagsField.id && (value.integer() & kRestored) != 0) {
    flags_ |= kSetsRestored;
  } else if (field.kind == ColumnKind::kBytes && value.bytes().size() >= kMinWideValueSize) {
    flags_ |= kHasWideValues;
  }
}

void OverlayWriter::close_field() {
  if (offsets_.empty()) {
    return;
  }
  const std::string coverage =
      offsets_ == previous_offsets_ ? "" : Bitmap::of(offsets_).serialize();
  write_row(value_column(ColumnKind::kBytes), coverage.empty() ? Cell() : Cell::of_bytes(coverage));

  std::vector<OverlaidField>& fields = summary_.fields;
  auto place = std::ranges::partition_point(
      fields, [&](const OverlaidField& known) { return known.column.id < field_.id; });
  if (place == fields.end() || place->column.id != field_.id) {
    place = fields.insert(place, {field_, 0});
  }
  place->rows += std::ssize(offsets_);
  previous_offsets_.swap(offsets_);
  offsets_.clear();
}

Descriptor OverlayWriter::finish() {
  close_field();
  Descriptor overlay = writer_.finish();
  overlay.flags = flags_;  // its coverage does not count as a wide value
  overlay.overlay = std::move(summary_);
  return overlay;
}

StoredStripe read_stripe(Segment& overlay, PageStore& store, int64_t stripe) {
  std::string lower;
  std::string upper;
  append_stripe_key(lower, stripe, 0);
  append_stripe_key(upper, stripe + 1, 0);

  // Backward, so that the cursor comes to each key at its coverage.
  struct Found {
    FieldId field;
    int64_t row;
    Cell coverage;
  };
  std::vector<Found> found;
  Arena arena;
  Cursor cursor(overlay, nullptr, store, {}, true);
  for (bool more = cursor.start({lower, upper}); more; more = cursor.next_key()) {
    const Cell cell =
        overlay.cell(store, *cursor.block(), value_column(ColumnKind::kBytes), cursor.row(), arena);
    found.push_back({static_cast<FieldId>(cursor.head()), cursor.number(),
                     cell.is_null() ? cell : Cell::of_bytes(arena.copy(cell.bytes()))});
  }

  StoredStripe stored;
  for (auto field = found.rbegin(); field != found.rend(); ++field) {
    require_sound(!field->coverage.is_null() || !stored.coverage.empty(),
                  "an overlay lacks its coverage");
    stored.coverage.push_back(field->coverage.is_null() ? Bitmap(stored.coverage.back())
                                                        : Bitmap::parse(field->coverage.bytes()));
    stored.fields.push_back(field->field);
    stored.first_values.push_back(field->row -
                                  static_cast<int64_t>(stored.coverage.back().count()));
    stored.memory += field->coverage.is_null() ? 0 : stored.coverage.back().memory();
  }
  return stored;
}

}  // namespace asof
