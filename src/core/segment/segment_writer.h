#pragma once

#include "core/base/arena.h"
#include "core/segment/block_builder.h"
#include "core/segment/index_node.h"

namespace asof {

// Writes a segment in one pass, in memory that does not grow with it.
class SegmentWriter {
 public:
  SegmentWriter(const Layout& layout, PageStore& store);

  // Rows come in strictly rising (key, stamp) order, and there is at least one.
  void add(const Row& row);
  // The caller fills in the writes that the segment stands for, and kMayRepeat.
  Descriptor finish();

 private:
  struct OpenNode {
    int64_t first_row = 0;
    std::vector<Child> children;
    std::string fence_keys;
  };

  void close_block(const Row* next);
  void add_child(size_t level, Child child, Bytes fence_key);
  bool is_full(size_t level) const;
  Extent write_node(size_t level);
  void close_node(size_t level);
  Extent write(Bytes bytes);

  PageStore& store_;
  Descriptor segment_;
  BlockBuilder block_;
  std::vector<StoredCell> cells_;
  Arena packed_values_;
  bool first_key_began_earlier_ = false;
  size_t fence_key_size_ = 0;  // of the open block
  std::vector<OpenNode> levels_;
  std::vector<uint64_t> zone_hashes_;
  std::vector<uint64_t> filter_hashes_;  // of the open node at level 1
  bool finishing_ = false;
};

}  // namespace asof
