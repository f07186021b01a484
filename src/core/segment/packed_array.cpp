#include "core/segment/packed_array.h"

#include <algorithm>

namespace asof {

void ArrayBuilder::spell_out() {
  for (size_t i = 0; i < count_; ++i) {
    values_.push_back((*this)[i]);
  }
  even_ = false;
}

void ArrayBuilder::truncate(size_t count) {
  if (count >= count_) {
    return;
  }
  const auto at = [&](size_t i) { return static_cast<uint64_t>((*this)[i]); };
  const uint64_t step = count < 2 ? 0 : at(1) - at(0);
  bool even = step <= UINT16_MAX;
  range_ = Interval::none();
  for (size_t i = 0; i < count; ++i) {
    range_.include((*this)[i]);
    even &= at(i) == at(0) + i * step;
  }
  last_ = count == 0 ? 0 : (*this)[count - 1];
  count_ = count;
  step_ = step;
  even_ = even;
  values_.resize(even ? 0 : count);
}

ArrayHeader ArrayBuilder::write(std::string& block, int64_t shift) const {
  if (even_) {
    return {(count_ == 0 ? 0 : (*this)[0]) + shift, 0, static_cast<uint16_t>(step_), 0};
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
