#include "core/base/arena.h"

#include <algorithm>

namespace asof {
namespace {

constexpr size_t kSmallestChunk = 960;
constexpr size_t kLargestChunk = size_t{1} << 20;

}  // namespace

void Arena::grow(size_t size) {
  size = std::max(size, std::clamp(2 * reserved_, kSmallestChunk, kLargestChunk));
  chunks_.push_back({std::make_unique_for_overwrite<char[]>(size), size});
  next_ = chunks_.back().memory.get();
  end_ = next_ + size;
  reserved_ += size;
}

void Arena::reset() {
  if (chunks_.empty() || chunks_.back().size > kLargestChunk) {
    *this = Arena();
    return;
  }
  chunks_.erase(chunks_.begin(), chunks_.end() - 1);
  next_ = chunks_.back().memory.get();
  reserved_ = chunks_.back().size;
  end_ = next_ + reserved_;
}

}  // namespace asof
