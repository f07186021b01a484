// Integer arrays that are read in place. Element i is
//
//   base + i * step + (the `bits` bits at bit i * bits from `offset`)
//
// so a constant or evenly rising array, such as the ends of fixed-size keys, takes no space.
#pragma once

#include <bit>
#include <string>
#include <vector>

#include "core/segment/row.h"

namespace asof {

struct ArrayHeader {
  int64_t base;
  uint32_t offset;  // from the start of the block
  uint16_t step;
  uint16_t bits;
};

// An element is fetched with one eight-byte load, which may reach this far past the array.
constexpr size_t kArrayPadding = 8;
// Wider elements could straddle nine bytes, so they take all 64 bits.
constexpr unsigned kMaxPackedBits = 56;

class PackedArray {
 public:
  PackedArray() = default;
  // `header` points at an ArrayHeader, which is read field by field to keep it off the stack.
  PackedArray(Bytes block, const char* header, size_t count)
      : base_(load<uint64_t>(header + offsetof(ArrayHeader, base))),
        step_(load<uint16_t>(header + offsetof(ArrayHeader, step))),
        bits_(load<uint16_t>(header + offsetof(ArrayHeader, bits))) {
    const size_t offset = load<uint32_t>(header + offsetof(ArrayHeader, offset));
    require_sound(bits_ <= 64 && offset + count * bits_ / 8 + kArrayPadding <= block.size(),
                  "an array lies outside its block");
    data_ = block.data() + offset;
    mask_ = bits_ == 64 ? ~uint64_t{0} : (uint64_t{1} << bits_) - 1;
  }

  int64_t operator[](size_t i) const {
    const size_t bit = i * bits_;
    const uint64_t packed = (load<uint64_t>(data_ + bit / 8) >> (bit % 8)) & mask_;
    return static_cast<int64_t>(base_ + i * step_ + packed);
  }

  bool lies_within(Bytes block, size_t count) const {
    return count * bits_ / 8 + kArrayPadding <=
           static_cast<size_t>(block.data() + block.size() - data_);
  }

  void prefetch(size_t i) const { prefetch_line(data_ + i * bits_ / 8); }

 private:
  const char* data_ = nullptr;
  uint64_t base_ = 0;
  uint64_t mask_ = 0;
  uint32_t step_ = 0;
  uint32_t bits_ = 0;
};

// Collects an array, and knows at every moment how much space it will take.
class ArrayBuilder {
 public:
  void push(int64_t value) {
    if (even_ && count_ > 0) {
      const uint64_t step = static_cast<uint64_t>(value) - static_cast<uint64_t>(last_);
      if (step <= UINT16_MAX && (count_ == 1 || step == step_)) {
        step_ = step;
      } else {
        spell_out();
      }
    }
    if (!even_) {
      values_.push_back(value);
    }
    range_.include(value);
    last_ = value;
    ++count_;
  }

  size_t count() const { return count_; }
  int64_t operator[](size_t i) const {
    return even_ ? static_cast<int64_t>(static_cast<uint64_t>(last_) - (count_ - 1 - i) * step_)
                 : values_[i];
  }
  int64_t back() const { return last_; }
  Interval range() const { return range_; }
  size_t packed_size() const { return even_ ? 0 : (count_ * bits() + 7) / 8; }

  // Keeps at most the first `count` elements.
  void truncate(size_t count);
  // Appends the array to `block`, with `shift` added to every element.
  ArrayHeader write(std::string& block, int64_t shift = 0) const;

 private:
  unsigned bits() const {
    const unsigned width =
        std::bit_width(static_cast<uint64_t>(range_.max) - static_cast<uint64_t>(range_.min));
    return width > kMaxPackedBits ? 64 : width;
  }
  void spell_out();

  std::vector<int64_t> values_;  // empty while the array rises evenly, as any array of one row does
  size_t count_ = 0;
  int64_t last_ = 0;
  Interval range_ = Interval::none();
  uint64_t step_ = 0;
  bool even_ = true;
};

}  // namespace asof
