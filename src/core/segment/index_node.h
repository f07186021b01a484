// A segment's index is a tree of nodes. A node at level 0, a zone, lists blocks, and a higher one
// lists nodes. A node at level 1, or a zone that is the root, has a filter of all the keys under
// it, so most segments have just one and are ruled out without a search. A node is stored as
//
//   NodeHeader, a Child for each child, the children's fence keys end to end
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "core/base/search.h"
#include "core/segment/descriptor.h"
#include "core/segment/filter.h"
#include "core/segment/node_cache.h"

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

class IndexNode final : public std::enable_shared_from_this<IndexNode>, public Cached {
 public:
  // `owner` is where the node is about to be put. The cache resets it to unload the node.
  IndexNode(Bytes stored, std::shared_ptr<IndexNode>& owner);
  IndexNode(const IndexNode&) = delete;
  IndexNode& operator=(const IndexNode&) = delete;
  ~IndexNode();

  uint32_t level() const { return header_.level; }
  uint32_t size() const { return header_.children; }
  bool has_filter() const { return header_.filter.size > 0; }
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
    return finish_search(begin_search(key), key, stamp);
  }

  // The same in two steps, of which the first prefetches for the second.
  struct Search {
    uint64_t head;
    uint32_t first;  // the answer is among the `count` children from here
    uint32_t count;
  };
  Search begin_search(Bytes key) const {
    if (!prefix_.empty()) {
      if (const int order = key.substr(0, prefix_.size()).compare(prefix_); order != 0) {
        return {0, order < 0 ? 0 : size() - 1, 0};
      }
      key.remove_prefix(prefix_.size());
    }
    const uint64_t head = head_of(key);
    const uint32_t first =
        stride_ * (first_where(1, samples_size_, [&](size_t i) { return samples_[i] > head; }) - 1);
    const uint32_t count = std::min<uint32_t>(stride_, size() - first);
    prefetch_line(&heads_[first]);
    prefetch_line(&heads_[first + count - 1]);
    return {head, first, count};
  }
  uint32_t finish_search(Search search, Bytes key, Stamp stamp) const {
    if (search.count == 0) {
      return search.first;
    }
    const auto is_above = [&](size_t i) { return heads_[i] > search.head; };
    const uint32_t slot = first_where(search.first + 1, search.first + search.count, is_above) - 1;
    return slot > 0 && heads_[slot] == search.head ? slot_among_equal_heads(slot, key, stamp)
                                                   : slot;
  }

  // With the end of the child before, which is where its rows begin.
  void prefetch_child(uint32_t slot) const {
    prefetch_line(&children_[slot].extent);
    prefetch_line(&children_[slot].end_row);
    prefetch_line(&children_[slot > 0 ? slot - 1 : 0].end_row);
  }
  void prefetch() const {
    const auto* end = reinterpret_cast<const char*>(&fence_keys_);
    for (const auto* line = reinterpret_cast<const char*>(&header_); line < end;
         line += kCacheLine) {
      prefetch_line(line);
    }
    prefetch_line(end - 1);
  }

 private:
  friend class Segment;

  static constexpr size_t kSamples = 12;

  uint32_t slot_among_equal_heads(uint32_t last, Bytes key, Stamp stamp) const;
  void unload() override { owner_.reset(); }

  // What a search reads comes first.
  NodeHeader header_;
  uint16_t stride_ = 0;
  uint16_t samples_size_ = 0;
  std::string prefix_;           // of the fence keys but the first, which is never compared
  std::vector<uint64_t> heads_;  // of the fence keys, after the prefix
  std::vector<Child> children_;
  std::array<uint64_t, kSamples> samples_{};  // every stride-th head, which saves cache misses

  std::string fence_keys_;
  std::vector<std::shared_ptr<IndexNode>> loaded_;
  Filter filter_;
  std::shared_ptr<IndexNode>& owner_;
};

}  // namespace asof
