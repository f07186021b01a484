#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace asof {

// A HyperLogLog of a segment's keys. Merged over segments, it gives the planner a table's count of
// distinct keys, to about 13%.
class KeySketch {
 public:
  void add(uint64_t hash) {
    uint8_t& rank = ranks_[hash % kRegisters];
    rank = std::max(rank, static_cast<uint8_t>(std::countl_zero(hash | (kRegisters - 1)) + 1));
  }

  void merge(const KeySketch& other) {
    for (size_t i = 0; i < kRegisters; ++i) {
      ranks_[i] = std::max(ranks_[i], other.ranks_[i]);
    }
  }

  double estimate() const {
    constexpr double kBiasFor64Registers = 0.709;
    constexpr double kCount = kRegisters;
    double sum = 0;
    for (const uint8_t rank : ranks_) {
      sum += 1 / static_cast<double>(uint64_t{1} << (rank % 64));
    }
    const double raw = kBiasFor64Registers * kCount * kCount / sum;
    const auto unused = static_cast<double>(std::ranges::count(ranks_, 0));
    return raw < 2.5 * kCount && unused > 0 ? kCount * std::log(kCount / unused) : raw;
  }

 private:
  static constexpr size_t kRegisters = 64;

  std::array<uint8_t, kRegisters> ranks_{};
};

}  // namespace asof
