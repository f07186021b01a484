#pragma once

#include "core/segment/index_node.h"

namespace asof {

// A zone's stored bytes, searched where they lie. For one look-up that is much cheaper than loading
// an IndexNode. Whatever the bytes are, it reads nothing outside them.
class StoredZone {
 public:
  struct Found {
    Child block;
    int64_t first_row;
  };

  StoredZone() = default;
  // It starts loading what a search reads first.
  explicit StoredZone(Bytes stored);

  // The block that IndexNode::slot_for() would give.
  Found find(Bytes key, Stamp stamp) const;

 private:
  // A search first picks one of this many parts, whose fences are prefetched together.
  static constexpr size_t kParts = 8;

  size_t start_of(size_t part) const { return header_.children * part / kParts; }
  const char* child_at(size_t slot) const { return children_.data() + slot * sizeof(Child); }
  bool is_above(size_t slot, Bytes key, Stamp stamp) const;

  NodeHeader header_{};
  Bytes children_;
  Bytes fence_keys_;
};

}  // namespace asof
