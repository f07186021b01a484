#include "core/segment/segment_writer.h"

#include "core/segment/extent.h"
#include "core/segment/wide_value.h"

namespace asof {
namespace {

// A zone fits a page, since a look-up may have to load one.
constexpr size_t kMaxZoneBlocks = 88;
// The writer keeps a hash of each until it has them all.
constexpr size_t kMaxFilterKeys = 1900000;
constexpr size_t kMaxChildNodes = 1024;
constexpr size_t kMaxFenceBytes = 65536;

}  // namespace

SegmentWriter::SegmentWriter(const Layout& layout, PageStore& store)
    : store_(store), block_(layout.columns), cells_(layout.columns.size()), levels_(1) {
  segment_.nonce = store.new_nonce();
  segment_.key_signature = layout.key_signature;
  segment_.columns = layout.columns;
}

void SegmentWriter::add(const Row& row) {
  bool packed = false;
  for (size_t i = 0; i < cells_.size(); ++i) {
    const Cell& cell = row.cells[i];
    if (segment_.columns[i].kind == ColumnKind::kBytes &&
        cell.bytes().size() >= kMinWideValueSize) {
      cells_[i] = pack_wide_value(store_, segment_, cell.bytes(), packed_values_);
      packed = true;
      segment_.flags |= kHasWideValues;
    } else {
      cells_[i] = {cell};
    }
  }
  if (!block_.add(row, cells_)) {
    close_block(&row);
    block_.add(row, cells_);
  }
  if (packed) {
    packed_values_.reset();
  }
  if ((row.flags & kRestored) != 0) {
    segment_.flags |= kHasRestored;
    segment_.last_restored = std::max(segment_.last_restored, row.stamp.checkpoint);
  }
}

Extent SegmentWriter::write(Bytes bytes) {
  return finishing_ ? write_small_extent(store_, segment_, bytes)
                    : write_extent(store_, segment_, bytes);
}

void SegmentWriter::close_block(const Row* next) {
  const bool last_key_goes_on = next != nullptr && next->key == block_.last_key();
  const uint8_t edges = (first_key_began_earlier_ ? BlockHeader::kFirstKeyBeganEarlier : 0) |
                        (last_key_goes_on ? BlockHeader::kLastKeyGoesOn : 0);
  if (is_full(0)) {
    close_node(0);
  }
  for (const uint64_t hash : block_.key_hashes()) {
    zone_hashes_.push_back(hash);
    segment_.sketch.add(hash);
  }
  segment_.rows += static_cast<int64_t>(block_.rows());
  segment_.keys += std::ssize(block_.key_hashes()) - (first_key_began_earlier_ ? 1 : 0);
  segment_.window.include(block_.window());
  ++segment_.blocks;
  add_child(0,
            {.extent = write(block_.encode(edges, last_key_goes_on ? next->stamp.checkpoint : 0)),
             .fence_key_end = 0,
             .end_row = segment_.rows,
             .fence_stamp = first_key_began_earlier_ ? block_.first_stamp() : kFirstStamp,
             .window = block_.window()},
            block_.first_key().substr(0, fence_key_size_));

  if (next != nullptr) {
    first_key_began_earlier_ = last_key_goes_on;
    fence_key_size_ = common_prefix_size(block_.last_key(), next->key) + 1;
    block_.clear();
  }
}

void SegmentWriter::add_child(size_t level, Child child, Bytes fence_key) {
  OpenNode& node = levels_[level];
  child.fence_key_end = node.fence_keys.append(fence_key).size();
  node.children.push_back(child);
}

bool SegmentWriter::is_full(size_t level) const {
  const OpenNode& node = levels_[level];
  const size_t children = node.children.size();
  if (children >= 2 && node.fence_keys.size() >= kMaxFenceBytes) {
    return true;
  }
  return children >= (level == 0 ? kMaxZoneBlocks : kMaxChildNodes) ||
         (level == 1 && filter_hashes_.size() >= kMaxFilterKeys);
}

Extent SegmentWriter::write_node(size_t level) {
  const OpenNode& node = levels_[level];
  NodeHeader header{node.first_row,
                    static_cast<uint16_t>(level),
                    static_cast<uint16_t>(node.children.size()),
                    {}};
  if (level == 1 || levels_.size() == 1) {
    header.filter = write(build_filter(level == 1 ? filter_hashes_ : zone_hashes_));
    filter_hashes_.clear();
  }
  std::string bytes;
  append(bytes, header);
  for (const Child& child : node.children) {
    append(bytes, child);
  }
  return write(bytes.append(node.fence_keys));
}

void SegmentWriter::close_node(size_t level) {
  if (level + 1 == levels_.size()) {
    levels_.emplace_back();
  } else if (is_full(level + 1)) {
    close_node(level + 1);
  }
  if (level == 0) {
    filter_hashes_.insert(filter_hashes_.end(), zone_hashes_.begin(), zone_hashes_.end());
    zone_hashes_.clear();
  }
  OpenNode& node = levels_[level];
  Child entry = node.children.front();
  entry.extent = write_node(level);
  entry.end_row = node.children.back().end_row;
  for (const Child& child : node.children) {
    entry.window.include(child.window);
  }
  add_child(level + 1, entry, Bytes(node.fence_keys).substr(0, entry.fence_key_end));
  node = {entry.end_row, {}, {}};
}

Descriptor SegmentWriter::finish() {
  require_sound(block_.rows() > 0, "the segments being merged have no rows");
  finishing_ = true;
  close_block(nullptr);
  for (size_t level = 0; level + 1 < levels_.size(); ++level) {
    close_node(level);
  }
  segment_.root = write_node(levels_.size() - 1);
  return std::move(segment_);
}

}  // namespace asof
