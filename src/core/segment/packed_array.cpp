#include "core/segment/packed_array.h"

#include <algorithm>

namespace asof {

void ArrayBuilder::truncate(size_t count) {
  if (count >= values_.size()) {
    return;
  }
  values_.resize(count);
  range_ = Interval::none();
  step_ = count < 2 ? 0 : static_cast<uint64_t>(values_[1]) - static_cast<uint64_t>(values_[0]);
  even_ = step_ <= UINT16_MAX;
  for (size_t i = 0; i < count; ++i) {
    range_.include(values_[i]);
    even_ &= static_cast<uint64_t>(values_[i]) == static_cast<uint64_t>(values_[0]) + i * step_;
  }
}

ArrayHeader ArrayBuilder::write(std::string& block, int64_t shift) const {
  if (even_) {
    return {(values_.empty() ? 0 : values_.front()) + shift, 0, static_cast<uint16_t>(step_), 0};
  }
  const size_t offset = block.size();
  const unsigned width = bits();
  block.resize(offset + packed_size() + kArrayPadding);
  char* out = block.data() + offset;
  uint64_t pending = 0;
  unsigned pending_bits = 0;
  for (const int64_t value : values_) {
    pending |= (static_cast<uint64_t>(value) - static_cast<uint64_t>(range_.min)) << pending_bits;
    pending_bits += width;
    store(out, pending);
    const unsigned whole_bytes = pending_bits / 8;
    out += whole_bytes;
    pending = whole_bytes == 8 ? 0 : pending >> (8 * whole_bytes);
    pending_bits %= 8;
  }
  block.resize(offset + packed_size());
  return {range_.min + shift, static_cast<uint32_t>(offset), 0, static_cast<uint16_t>(width)};
}

}  // namespace asof
