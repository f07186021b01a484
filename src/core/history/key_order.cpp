#include "core/history/key_order.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace asof {
namespace {

constexpr int kDigitBits = 11;
constexpr int kSortedBits = 32;

// The leading bits of each key that tell them apart, above its place.
std::vector<uint64_t> numbered_heads(std::span<const Bytes> keys) {
  Bytes prefix = keys.empty() ? Bytes() : keys.front();
  for (size_t i = 1; i < keys.size() && !prefix.empty(); ++i) {
    prefix = prefix.substr(0, common_prefix_size(prefix, keys[i]));
  }
  std::vector<uint64_t> entries(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    entries[i] = head_of(keys[i].substr(prefix.size())) >> kSortedBits << kSortedBits | i;
  }
  return entries;
}

}  // namespace

// A radix sort, since comparisons would cost as much as the order saves.
std::vector<uint32_t> rough_key_order(std::span<const Bytes> keys) {
  std::vector<uint64_t> entries = numbered_heads(keys);
  std::vector<uint64_t> moved(entries.size());
  for (int shift = kSortedBits; shift < 64; shift += kDigitBits) {
    const auto digit = [&](uint64_t entry) { return entry >> shift & ((1U << kDigitBits) - 1); };
    std::array<uint32_t, 1U << kDigitBits> starts{};
    for (const uint64_t entry : entries) {
      ++starts[digit(entry)];
    }
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const uint64_t entry : entries) {
      moved[starts[digit(entry)]++] = entry;
    }
    entries.swap(moved);
  }
  return {entries.begin(), entries.end()};  // the low halves
}

}  // namespace asof
