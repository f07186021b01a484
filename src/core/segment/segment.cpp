#include "core/segment/segment.h"

#include <algorithm>

namespace asof {
namespace {

// Fences as long as keys can be still give each node two children, and rows have 48-bit numbers.
constexpr uint32_t kMaxLevel = 48;

Bytes view_of(const std::vector<char>& bytes) { return {bytes.data(), bytes.size()}; }

Cell find_fill(const Fills* fills, const ColumnSpec& column) {
  if (fills == nullptr || !fills->contains(column.id)) {
    return {};
  }
  const Bytes fill = fills->at(column.id);
  return column.kind == ColumnKind::kBytes ? Cell::of_bytes(fill)
                                           : Cell::of_integer(ByteReader(fill).read<int64_t>());
}

}  // namespace

void require_same_type(const ColumnSpec& stored, const ColumnSpec& wanted) {
  if (stored != wanted) {
    throw Error(Error::Kind::kLayoutChanged,
                "stored rows have another type in the column with id " + std::to_string(wanted.id) +
                    " than their table");
  }
}

Segment::Segment(Descriptor descriptor, const Layout& layout)
    : descriptor_(std::move(descriptor)),
      fills_(layout.fills),
      sidecars_(descriptor_.sidecars.size()) {
  if (descriptor_.key_signature != layout.key_signature) {
    throw Error(Error::Kind::kLayoutChanged,
                "stored rows have other key, checkpoint or version columns than their table");
  }
  const std::vector<ColumnSpec>& stored = descriptor_.columns;
  columns_.reserve(layout.columns.size());
  size_t present = 0;
  for (const ColumnSpec& column : layout.columns) {
    const auto found = std::ranges::lower_bound(stored, column.id, {}, &ColumnSpec::id);
    if (found == stored.end() || found->id != column.id) {
      columns_.push_back({kAbsent, column.kind, column.id, find_fill(fills_.get(), column)});
    } else {
      require_same_type(*found, column);
      columns_.push_back(
          {static_cast<uint32_t>(found - stored.begin()), column.kind, column.id, {}});
      ++present;
    }
  }
  has_dropped_columns_ = present < stored.size();
}

Segment& Segment::load_sidecar(const Sidecar& sidecar, const Layout& layout) {
  std::unique_ptr<Segment>& opened = sidecars_[&sidecar - descriptor_.sidecars.data()];
  opened = std::make_unique<Segment>(Descriptor::decode(sidecar.descriptor), layout);
  return *opened;
}

IndexNode& Segment::load_root(PageStore& store) {
  auto root = std::make_shared<IndexNode>(
      view_of(read_extent(store, descriptor_, descriptor_.root)), root_);
  require_sound(root->level() <= kMaxLevel && root->has_filter() == (root->level() <= 1) &&
                    root->first_row() == 0 && root->end_row() == descriptor_.rows,
                "a segment's index does not match its descriptor");
  root_ = std::move(root);
  return *root_;
}

IndexNode& Segment::load_child(PageStore& store, IndexNode& parent, uint32_t slot) {
  Child& entry = parent.child(slot);
  HeldExtent held;
  const Bytes stored = held.hold(store, descriptor_, entry.extent);
  for (size_t line = 0; line < stored.size(); line += kCacheLine) {
    prefetch_line(stored.data() + line);
  }
  auto child = std::make_shared<IndexNode>(stored, parent.loaded_[slot]);
  held.release(store);
  require_sound(
      child->level() + 1 == parent.level() && child->has_filter() == (child->level() == 1) &&
          child->first_row() == parent.first_row(slot) && child->end_row() == entry.end_row,
      "an index node does not match its parent");
  parent.loaded_[slot] = std::move(child);
  return *parent.loaded_[slot];
}

bool Segment::read_may_contain(PageStore& store, IndexNode& filtered, const KeyHash& hash) {
  const size_t before = filtered.filter_.memory();
  const bool found = filtered.filter_.read_may_contain(store, descriptor_, hash);
  filtered.account(filtered.filter_.memory() - before);
  return found;
}

BlockRef Segment::block_of_row(PageStore& store, int64_t row) {
  require_sound(row >= 0 && row < descriptor_.rows, "a row lies outside its segment");
  IndexNode* node = &root(store);
  while (node->level() > 0) {
    node = &child(store, *node, node->slot_of_row(row));
  }
  return {node, node->slot_of_row(row)};
}

void Segment::hold(PageStore& store, Child& block, int64_t first_row, HeldBlock& held) {
  if (held.holds(*this, first_row)) {
    return;
  }
  held.segment_ = nullptr;
  std::construct_at(&held.block_, held.bytes_.hold(store, descriptor_, block.extent));
  require_sound(first_row >= 0 && first_row < block.end_row && block.end_row <= descriptor_.rows &&
                    held->rows() == block.end_row - first_row &&
                    held->columns() == descriptor_.columns.size(),
                "a block does not match the index");
  held.segment_ = this;
  held.first_row_ = first_row;
  if (store.tally) [[unlikely]] {
    store.tally->segments.insert(descriptor_.nonce);
    ++store.tally->blocks;
  }
}

void Segment::prefetch_code(const Block& block, uint32_t column, uint32_t row) const {
  if (const StoredColumn& place = columns_[column]; place.index != kAbsent) {
    block.prefetch_code(place.index, row);
  }
}

void Segment::prefetch_value(const Block& block, uint32_t column, uint32_t row) const {
  const StoredColumn& place = columns_[column];
  if (place.index != kAbsent && place.kind == ColumnKind::kBytes) {
    const Bytes value = block.cell(place.index, place.kind, row).cell.bytes();
    if (!value.empty()) {
      prefetch_line(&value.front());
      prefetch_line(&value.back());
    }
  }
}

}  // namespace asof
