#include "core/segment/filter.h"

#include <algorithm>

#include "core/segment/extent.h"
#include "core/segment/node_cache.h"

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

Filter::~Filter() { NodeCache::instance().filter_bytes_ -= memory(); }

void Filter::open(const Extent& stored) {
  size_ = stored.size / sizeof(uint64_t);
  require_sound(size_ > 0 && stored.size <= kMaxFilterSize &&
                    (stored.page != Extent::kInlined || stored.size <= kPageCapacity),
                "a filter's size is wrong");
  for (uint32_t page = 0; page * kPageWords < size_; ++page) {
    pages_.push_back({page_of(stored, page), false});
  }
}

// A large segment's filters have to fit all together, which leaves the room to the small ones,
// where a byte saves more reads.
void Filter::keep_if_room(const Descriptor& segment) {
  NodeCache& cache = NodeCache::instance();
  const size_t of_segment = static_cast<uint64_t>(segment.keys) / 8 * kBitsPerKey;
  if (pages_.size() > 1 &&
      !cache.has_room_for_filters(std::max(of_segment, size_ * sizeof(uint64_t)))) {
    return;
  }
  // calloc() gets large blocks from the kernel untouched, so a first test need not wait for zeros.
  words_.reset(static_cast<uint64_t*>(std::calloc(size_, sizeof(uint64_t))));
  if (!words_) {
    throw std::bad_alloc();
  }
  cache.filter_bytes_ += memory();
}

void Filter::prefetch_stored(const PageStore& store, const KeyHash& key) const {
  const size_t word = key.word_among(size_);
  const Extent& extent = pages_[word / kPageWords].extent;
  // That address may be up to a line too low.
  if (const char* page = store.prefetch(extent.hint, extent.size + kChecksumSize)) {
    prefetch_line(page + word % kPageWords * sizeof(uint64_t));
    prefetch_line(page + word % kPageWords * sizeof(uint64_t) + kCacheLine);
  }
}

bool Filter::read_may_contain(PageStore& store, const Descriptor& segment, const KeyHash& key) {
  const size_t word = key.word_among(size_);
  const size_t first = word / kPageWords * kPageWords;
  Page& page = pages_[word / kPageWords];
  HeldExtent held;
  const Bytes bytes = held.hold(store, segment, page.extent);
  if (!words_) {
    keep_if_room(segment);
  }
  const auto bits = load<uint64_t>(bytes.data() + (word - first) * sizeof(uint64_t));
  if (words_) {
    std::memcpy(&words_[first], bytes.data(),
                std::min(kPageWords, size_ - first) * sizeof(uint64_t));
    page.is_loaded = true;
  }
  held.release(store);
  return (key.bits() & ~bits) == 0;
}

}  // namespace asof
