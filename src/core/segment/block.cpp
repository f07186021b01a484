#include "core/segment/block.h"

#include <algorithm>

#include "core/base/search.h"

namespace asof {

Block::Block(Bytes bytes) : bytes_(bytes) {
  const auto header = ByteReader(bytes).read<BlockHeader>();
  rows_ = header.rows;
  keys_ = header.keys;
  columns_ = header.columns;
  prefix_size_ = header.prefix_size;
  edges_ = header.edges;
  const size_t headers_size =
      sizeof(BlockHeader) + prefix_size_ + keys_ + columns_ * sizeof(ColumnHeader);
  require_sound(keys_ > 0 && keys_ <= rows_ && headers_size <= bytes.size(),
                "a block's header is wrong");
  const char* start = bytes.data();
  key_bounds_ = PackedArray(bytes, start + offsetof(BlockHeader, key_bounds), keys_ + 1);
  row_bounds_ = PackedArray(bytes, start + offsetof(BlockHeader, row_bounds), keys_ + 1);
  checkpoints_ = PackedArray(bytes, start + offsetof(BlockHeader, checkpoints), rows_);
  versions_ = PackedArray(bytes, start + offsetof(BlockHeader, versions), rows_);
  flags_ = PackedArray(bytes, start + offsetof(BlockHeader, flags), rows_);
}

uint32_t Block::key_of_row(uint32_t row, uint32_t first, uint32_t last) const {
  last = std::min<uint32_t>(last, keys_ - 1);
  return first_where(first, last, [&](size_t key) { return row_bounds_[key + 1] > row; });
}

uint32_t Block::find_key(Bytes key, const KeyHash& hash, uint32_t tagged) const {
  if (!key.starts_with(prefix())) {
    return keys_;
  }
  key.remove_prefix(prefix_size_);
  while (tagged < keys_ && !equal_short(suffix(tagged), key)) {
    tagged = next_tagged(hash, tagged + 1);
  }
  return tagged;
}

uint32_t Block::lower_bound(Bytes key) const {
  if (!key.starts_with(prefix())) {
    return key < prefix() ? 0 : keys_;
  }
  key.remove_prefix(prefix_size_);
  return first_where(0, keys_, [&](size_t i) { return suffix(i) >= key; });
}

}  // namespace asof
