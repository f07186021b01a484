#pragma once

#include "core/segment/block.h"
#include "core/segment/extent.h"
#include "core/segment/index_node.h"
#include "core/segment/wide_value.h"

namespace asof {

class Segment;

// A block's place in the index.
struct BlockRef {
  IndexNode* zone = nullptr;
  uint32_t slot = 0;
};

// One block at a time, kept readable. Its owner calls release() before it returns to the executor.
class HeldBlock {
 public:
  const Block& operator*() const { return block_; }
  const Block* operator->() const { return &block_; }
  int64_t first_row() const { return first_row_; }
  bool holds(const Segment& segment, int64_t row) const {
    return segment_ == &segment && first_row_ <= row && row < first_row_ + block_.rows();
  }

  void release(PageStore& store) {
    segment_ = nullptr;
    bytes_.release(store);
  }

 private:
  friend class Segment;

  Block block_;
  const Segment* segment_ = nullptr;
  int64_t first_row_ = 0;
  HeldExtent bytes_;
};

// Throws unless stored cells of the one column mean the same in the other.
void require_same_type(const ColumnSpec& stored, const ColumnSpec& wanted);

// Its bytes, less the headers that even a one-row segment has. A merge's work and output follow
// this.
inline int64_t weight_of(const Descriptor& segment) {
  const size_t headers = sizeof(SegmentSummary) + sizeof(NodeHeader) + sizeof(Child) +
                         sizeof(BlockHeader) +
                         segment.columns.size() * (sizeof(ColumnSpec) + sizeof(ColumnHeader));
  return std::max<int64_t>(segment.bytes() - static_cast<int64_t>(headers), 1);
}

// An immutable run of rows, sorted by (key, checkpoint, version) with none twice. It loads its
// index as needed. The nodes that it gives out last until the next NodeCache::trim().
class Segment {
 public:
  // Throws if the rows cannot be read as `layout`. Columns that they lack read as their fill.
  Segment(Descriptor descriptor, const Layout& layout);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  const Descriptor& descriptor() const { return descriptor_; }
  // One of the descriptor's, which is not empty. It stays open.
  Segment& open(const Sidecar& sidecar, const Layout& layout) {
    const std::unique_ptr<Segment>& opened = sidecars_[&sidecar - descriptor_.sidecars.data()];
    return opened ? *opened : load_sidecar(sidecar, layout);
  }

  IndexNode& root(PageStore& store) { return root_ ? use(*root_) : load_root(store); }
  IndexNode& child(PageStore& store, IndexNode& parent, uint32_t slot) {
    IndexNode* child = parent.loaded_[slot].get();
    return child != nullptr ? use(*child) : load_child(store, parent, slot);
  }

  // False if the segment has no row of the key, and seldom true otherwise.
  bool may_contain(PageStore& store, Bytes key, const KeyHash& hash) {
    return may_contain(store, filtered_node_for(store, key), hash);
  }
  void prefetch_filter(PageStore& store, Bytes key, const KeyHash& hash) {
    filtered_node_for(store, key).filter_.prefetch(store, hash);
  }

  // The same two for many keys, given the node with the segment's only filter. It is null for a
  // segment so large that it has several.
  IndexNode* sole_filtered_node(PageStore& store) {
    IndexNode& node = root(store);
    return node.level() <= 1 ? &node : nullptr;
  }
  bool may_contain(PageStore& store, IndexNode& filtered, const KeyHash& hash) {
    const std::optional<bool> known = filtered.filter_.may_contain(hash);
    return known ? *known : read_may_contain(store, filtered, hash);
  }
  static void prefetch_filter(PageStore& store, const IndexNode& filtered, const KeyHash& hash) {
    filtered.filter_.prefetch(store, hash);
  }

  // The block with the key's last row at or before `stamp`, or else its first row.
  BlockRef block_for(PageStore& store, Bytes key, Stamp stamp) {
    IndexNode* node = &root(store);
    while (node->level() > 0) {
      node = &child(store, *node, node->slot_for(key, stamp));
      node->prefetch();
    }
    return {node, node->slot_for(key, stamp)};
  }
  // The zone of that block: loaded, unless the NodeCache has no room for it.
  struct Zone {
    IndexNode* loaded;
    Child* stored;
  };
  Zone zone_for(PageStore& store, Bytes key, Stamp stamp) {
    IndexNode* node = &root(store);
    for (uint32_t level = node->level(); level > 0; --level) {
      const uint32_t slot = node->slot_for(key, stamp);
      if (level == 1 && !node->loaded_[slot] && !NodeCache::instance().admits_node()) {
        return {nullptr, &node->child(slot)};
      }
      node = &child(store, *node, slot);
      node->prefetch();
    }
    return {node, nullptr};
  }
  BlockRef block_of_row(PageStore& store, int64_t row);

  void hold(PageStore& store, Child& block, int64_t first_row, HeldBlock& held);
  void hold(PageStore& store, BlockRef block, HeldBlock& held) {
    hold(store, block.zone->child(block.slot), block.zone->first_row(block.slot), held);
  }
  // Holds the block with a row of the segment, and returns the row's number in the block.
  uint32_t hold_row(PageStore& store, int64_t row, HeldBlock& held) {
    if (!held.holds(*this, row)) {
      hold(store, block_of_row(store, row), held);
    }
    return row - held.first_row();
  }

  // `column` counts in the layout.
  ColumnKind kind_of(uint32_t column) const { return columns_[column].kind; }
  uint32_t id_of(uint32_t column) const { return columns_[column].id; }
  bool has_dropped_columns() const { return has_dropped_columns_; }
  // The cell borrows from the block or from `arena`.
  [[gnu::always_inline]] Cell cell(PageStore& store, const Block& block, uint32_t column,
                                   uint32_t row, Arena& arena) const {
    const StoredColumn& place = columns_[column];
    if (place.index == kAbsent) {
      return place.fill;
    }
    return unpack(store, block.cell(place.index, place.kind, row), arena);
  }
  [[gnu::always_inline]] Cell unpack(PageStore& store, StoredCell stored, Arena& arena) const {
    return stored.form == 0
               ? stored.cell
               : unpack_wide_value(store, descriptor_, stored.cell.bytes(), stored.form, arena);
  }
  // Empty where the segment lacks the column, and every row has its fill.
  std::optional<Block::Column> column(const Block& block, uint32_t column) const {
    const StoredColumn& place = columns_[column];
    return place.index == kAbsent ? std::nullopt
                                  : std::optional(Block::Column(block, place.index, place.kind));
  }
  Cell fill_of(uint32_t column) const { return columns_[column].fill; }
  // cell() takes two cache misses in a row. These start the first, and then the second.
  void prefetch_code(const Block& block, uint32_t column, uint32_t row) const;
  void prefetch_value(const Block& block, uint32_t column, uint32_t row) const;

 private:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  struct StoredColumn {
    uint32_t index;
    ColumnKind kind;
    uint32_t id;
    Cell fill;
  };

  static IndexNode& use(IndexNode& node) {
    node.mark_used();
    return node;
  }
  Segment& load_sidecar(const Sidecar& sidecar, const Layout& layout);
  IndexNode& load_root(PageStore& store);
  IndexNode& load_child(PageStore& store, IndexNode& parent, uint32_t slot);
  IndexNode& filtered_node_for(PageStore& store, Bytes key) {
    IndexNode* node = &root(store);
    while (node->level() > 1) {
      node = &child(store, *node, node->slot_for(key, kLastStamp));
    }
    return *node;
  }
  bool read_may_contain(PageStore& store, IndexNode& filtered, const KeyHash& hash);

  std::shared_ptr<IndexNode> root_;
  Descriptor descriptor_;
  std::vector<StoredColumn> columns_;
  std::shared_ptr<const Fills> fills_;
  std::vector<std::unique_ptr<Segment>> sidecars_;
  bool has_dropped_columns_ = false;
};

}  // namespace asof
