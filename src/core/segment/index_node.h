// A segment's index is a tree of nodes. A node at level 0, a zone, lists blocks and has a filter of
// their keys; a higher one lists nodes. A node is stored as
//
//   NodeHeader, a Child for each child, the children's fence keys end to end
#pragma once

#include <list>
#include <memory>

#include "core/base/search.h"
#include "core/segment/descriptor.h"
#include "core/segment/filter.h"

namespace asof {

struct NodeHeader {
  int64_t first_row;  // rows are numbered through the segment
  uint16_t level;
  uint16_t children;
  Extent filter;
};

// A child's fence is above every row before it, and not above its first row. If that row starts a
// key, the fence is a prefix of the key with kFirstStamp: a search for any stamp of a key then ends
// at a child that holds the key, if any does.
struct Child {
  Extent extent;
  uint32_t fence_key_end;
  int64_t end_row;
  Stamp fence_stamp;
  Window window;
};

class IndexNode;

// Bounds the memory of the loaded nodes and filters of every segment in the process.
class NodeCache {
 public:
  static NodeCache& instance();

  void set_limit(size_t bytes) { limit_ = bytes; }
  size_t size() const { return size_; }

  // Unloads nodes not used lately. A node that the caller still needs must be held by shared_ptr.
  void trim() {
    if (size_ > limit_) [[unlikely]] {
      evict();
    }
  }

 private:
  friend class IndexNode;

  void evict();

  std::list<IndexNode*> clock_;
  size_t size_ = 0;
  size_t limit_ = size_t{32} << 20;
};

class IndexNode : public std::enable_shared_from_this<IndexNode> {
 public:
  // `owner` is where the node is about to be put. The cache resets it to unload the node.
  IndexNode(Bytes stored, std::shared_ptr<IndexNode>& owner);
  IndexNode(const IndexNode&) = delete;
  IndexNode& operator=(const IndexNode&) = delete;
  ~IndexNode();

  uint32_t level() const { return header_.level; }
  uint32_t size() const { return header_.children; }
  Child& child(uint32_t slot) { return children_[slot]; }
  Bytes fence_key(uint32_t slot) const {
    const uint32_t begin = slot == 0 ? 0 : children_[slot - 1].fence_key_end;
    return {fence_keys_.data() + begin, children_[slot].fence_key_end - begin};
  }

  int64_t first_row(uint32_t slot = 0) const {
    return slot == 0 ? header_.first_row : children_[slot - 1].end_row;
  }
  int64_t end_row() const { return children_.back().end_row; }
  bool holds_row(int64_t row) const { return first_row() <= row && row < end_row(); }

  uint32_t slot_of_row(int64_t row) const {
    return first_where(0, size() - 1, [&](size_t i) { return children_[i].end_row > row; });
  }
  // The last child whose fence is not above (key, stamp), or else the first.
  uint32_t slot_for(Bytes key, Stamp stamp) const {
    if (prefix_size_ > 0) {
      const int order = key.substr(0, prefix_size_).compare(fence_key(1).substr(0, prefix_size_));
      if (order != 0) {
        return order < 0 ? 0 : size() - 1;
      }
    }
    const uint64_t head = head_of(key.substr(prefix_size_));
    const uint32_t slot = first_where(1, size(), [&](size_t i) { return heads_[i] > head; }) - 1;
    return slot > 0 && heads_[slot] == head ? slot_among_equal_heads(slot, key, stamp) : slot;
  }

 private:
  friend class NodeCache;
  friend class Segment;

  uint32_t slot_among_equal_heads(uint32_t last, Bytes key, Stamp stamp) const;
  void account(size_t bytes);

  NodeHeader header_;
  Filter filter_;
  bool used_ = true;
  uint32_t prefix_size_ = 0;     // shared by the fence keys but the first, which is never compared
  std::vector<uint64_t> heads_;  // of the fence keys, after the prefix
  std::vector<std::shared_ptr<IndexNode>> loaded_;
  std::vector<Child> children_;
  std::string fence_keys_;

  std::shared_ptr<IndexNode>* owner_;  // null once unloaded
  std::list<IndexNode*>::iterator place_;
  size_t accounted_ = 0;
};

}  // namespace asof
