#include "core/history/output.h"

#include <numeric>

namespace asof {

Projection Projection::all_columns(const Layout& layout) {
  Projection all;
  all.columns.resize(layout.columns.size());
  std::iota(all.columns.begin(), all.columns.end(), 0);
  return all;
}

void BlockColumns::parse(const Segment& segment, const HeldBlock& block,
                         std::span<const uint32_t> columns) {
  address_ = nullptr;
  parsed_.clear();
  for (const uint32_t column : columns) {
    parsed_.push_back(segment.column(*block, column));
  }
  address_ = block->prefix().data();
  first_row_ = block.first_row();
}

Output::Output(const View& view, PageStore& store, Projection projection, RowSink& sink)
    : store_(store),
      projection_(std::move(projection)),
      sink_(sink),
      validity_(view, store),
      cells_(projection_.columns.size()) {}

Cell Output::overlaid_cell(const Stripe& stripe, const Segment& segment, const HeldBlock& block,
                           uint32_t column, uint32_t row) {
  const std::optional<ValuePlace> place =
      stripe.find_value(segment.id_of(column), offset_of(block.first_row() + row));
  return place ? overlaid_.read(store_, *place, segment.kind_of(column), unpacked_)
               : segment.cell(store_, *block, column, row, unpacked_);
}

size_t Output::emit_run(const View::Member& member, const HeldBlock& block,
                        std::span<const uint32_t> rows) {
  if (member.overlays) {
    const auto stripe = [&](uint32_t row) { return stripe_of(block.first_row() + row); };
    rows = rows.first(
        first_where(1, rows.size(), [&](size_t i) { return stripe(rows[i]) != stripe(rows[0]); }));
  }
  if (filter_ == nullptr || member.has_wide_values()) {
    return emit_all_of(member, block, rows.first(std::min(rows.size(), room_)));
  }
  std::array<uint32_t, RowRun::kMaxRows> passed;
  const size_t count = filter_->select(
      RowRun({store_, filter_->columns(), overlaid_, unpacked_, keys_}, member, block, rows),
      passed);
  unpacked_.reset();
  std::array<uint32_t, RowRun::kMaxRows> wanted;
  const size_t fitting = std::min(count, room_);
  std::transform(passed.begin(), passed.begin() + fitting, wanted.begin(),
                 [&](uint32_t i) { return rows[i]; });
  const size_t emitted = fitting > 0 ? emit_all_of(member, block, {wanted.data(), fitting}) : 0;
  const size_t done = emitted < count ? passed[emitted] : rows.size();
  filter_->note_removed(done - emitted);
  return done;
}

// Stops early only if the batch fills.
size_t Output::emit_all_of(const View::Member& member, const HeldBlock& block,
                           std::span<const uint32_t> rows) {
  const RowRun run({store_, projection_.columns, overlaid_, unpacked_, keys_}, member, block, rows);
  if (!projection_.validity && !member.has_wide_values() && sink_.add_run(run)) {
    unpacked_.reset();
    // A guess will do, since no value is much over that size.
    bytes_ += rows.size() * cells_.size() * (kMinWideValueSize / 4) + block->size();
    room_ -= rows.size();
    return rows.size();
  }
  size_t emitted = 0;
  run_columns_.parse(*member.segment, block, projection_.columns);
  run.for_each_key([&](Bytes key, size_t /*begin*/, size_t end) {
    for (; emitted < end && room() > 0; ++emitted) {
      emit(member, block, rows[emitted], key, &run_columns_);
    }
  });
  return emitted;
}

size_t Output::end_batch(Adjacency adjacency) {
  overlaid_.release(store_);
  const size_t rows = max_rows_ - room_;
  if (projection_.validity && rows > 0) {
    sink_.set_validities(validity_.resolve(adjacency));
  }
  return rows;
}

}  // namespace asof
