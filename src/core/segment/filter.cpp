#include "core/segment/filter.h"

#include <algorithm>

namespace asof {
namespace {

constexpr size_t kBitsPerKey = 12;
// Well above what a writer makes.
constexpr size_t kMaxFilterSize = size_t{16} << 20;

}  // namespace

std::string build_filter(std::span<const uint64_t> hashes) {
  const size_t words = hashes.size() * kBitsPerKey / 64 + 1;
  std::string filter(words * sizeof(uint64_t), '\0');
  for (const uint64_t hash : hashes) {
    const KeyHash key(hash);
    char* word = filter.data() + key.word_among(words) * sizeof(uint64_t);
    store(word, load<uint64_t>(word) | key.bits());
  }
  return filter;
}

Filter::Filter(size_t stored_size) : size_(stored_size / sizeof(uint64_t)) {
  require_sound(size_ > 0 && stored_size <= kMaxFilterSize, "a filter's size is wrong");
  // calloc() gets large blocks from the kernel untouched, so pages never loaded cost no memory.
  words_.reset(static_cast<uint64_t*>(std::calloc(size_, sizeof(uint64_t))));
  if (!words_) {
    throw std::bad_alloc();
  }
  loaded_.resize(size_ / kPageWords + 1);
}

void Filter::load(size_t page, const std::vector<char>& bytes) {
  const size_t first = page * kPageWords;
  std::memcpy(&words_[first], bytes.data(),
              std::min(bytes.size(), (size_ - first) * sizeof(uint64_t)));
  loaded_[page] = true;
}

}  // namespace asof
