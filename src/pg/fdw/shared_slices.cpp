#include "pg/fdw/shared_slices.h"

#include "core/history/key_slices.h"

namespace asof::pg {
namespace {

// Starting on a slice costs a search in each segment.
constexpr int64_t kBlocksOfSlice = 64;
constexpr int64_t kMinSlices = 8;
constexpr int64_t kMaxSlices = 512;

}  // namespace

SharedSlices::SharedSlices(const View& view, PageStore& store) {
  const int64_t slices = std::clamp(view.bytes() / BLCKSZ / kBlocksOfSlice, kMinSlices, kMaxSlices);
  for (const std::string& boundary : slice_boundaries(view, store, slices)) {
    append_sized(encoded_, boundary);
  }
  decode();
}

SharedSlices::SharedSlices(void* memory)
    : shared_(static_cast<Shared*>(memory)),
      encoded_(reinterpret_cast<const char*>(shared_ + 1), shared_->encoded_size) {
  decode();
}

void SharedSlices::decode() {
  for (ByteReader in(encoded_); !in.rest().empty();) {
    boundaries_.push_back(in.read_sized());
  }
}

void SharedSlices::share(void* memory) {
  shared_ = static_cast<Shared*>(memory);
  pg_atomic_init_u32(&shared_->next, 0);
  shared_->encoded_size = encoded_.copy(reinterpret_cast<char*>(shared_ + 1), encoded_.size());
}

bool SharedSlices::take_next() {
  taken_ = pg_atomic_fetch_add_u32(&shared_->next, 1);
  return taken_ <= boundaries_.size();
}

std::span<const KeyRange> SharedSlices::clip(std::span<const KeyRange> ranges) {
  clipped_.clear();
  for (KeyRange range : ranges) {
    if (taken_ > 0) {
      range.lower = std::max(range.lower, boundaries_[taken_ - 1]);
    }
    if (taken_ < boundaries_.size()) {
      range.upper = std::min(range.upper.value_or(boundaries_[taken_]), boundaries_[taken_]);
    }
    if (!range.upper || range.lower < *range.upper) {
      clipped_.push_back(range);
    }
  }
  return clipped_;
}

}  // namespace asof::pg
