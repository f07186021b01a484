#include "core/segment/index_node.h"

namespace asof {

IndexNode::IndexNode(Bytes stored, std::shared_ptr<IndexNode>& owner) : owner_(owner) {
  ByteReader in(stored);
  header_ = in.read<NodeHeader>();
  require_sound(size() > 0, "an index node is empty");
  const Bytes children = in.take(size() * sizeof(Child));
  children_.resize(size());
  std::memcpy(children_.data(), children.data(), children.size());
  fence_keys_ = in.rest();

  uint32_t key_end = 0;
  int64_t row = header_.first_row;
  for (Child& child : children_) {
    require_sound(child.fence_key_end >= key_end && child.fence_key_end <= fence_keys_.size() &&
                      child.end_row > row,
                  "an index node is out of order");
    key_end = child.fence_key_end;
    row = child.end_row;
    child.extent.hint.buffer = 0;
  }

  heads_.resize(size());
  if (size() > 1) {
    prefix_ = fence_key(1).substr(0, common_prefix_size(fence_key(1), fence_key(size() - 1)));
  }
  for (uint32_t slot = 1; slot < size(); ++slot) {
    require_sound(fence_key(slot).starts_with(prefix_), "an index node is out of order");
    heads_[slot] = head_of(fence_key(slot).substr(prefix_.size()));
  }
  stride_ = (size() + kSamples - 1) / kSamples;
  for (size_t slot = 0; slot < size(); slot += stride_) {
    samples_[samples_size_++] = heads_[slot];
  }
  if (header_.filter.size > 0) {
    filter_.open(header_.filter);
  }
  loaded_.resize(level() > 0 ? size() : 0);

  enter_cache();
  account(sizeof(IndexNode) + stored.size() + prefix_.size() + heads_.size() * sizeof(uint64_t) +
          loaded_.size() * sizeof(std::shared_ptr<IndexNode>));
}

IndexNode::~IndexNode() {
  // A child that someone still holds outlives its place in this node.
  for (const std::shared_ptr<IndexNode>& child : loaded_) {
    if (child) {
      child->leave_cache();
    }
  }
}

uint32_t IndexNode::slot_among_equal_heads(uint32_t last, Bytes key, Stamp stamp) const {
  const size_t first = first_where(1, last, [&](size_t i) { return heads_[i] == heads_[last]; });
  const auto is_above = [&](size_t i) {
    const int order = fence_key(i).compare(key);
    return order > 0 || (order == 0 && children_[i].fence_stamp > stamp);
  };
  return first_where(first, last + 1, is_above) - 1;
}

}  // namespace asof
