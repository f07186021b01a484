#include "core/overlay/bitmap.h"

#include <roaring/roaring.h>

#include <algorithm>
#include <array>
#include <new>
#include <vector>

#include "core/base/search.h"
#include "core/overlay/portable_format.h"

namespace asof {

struct FreeRoaring {
  void operator()(roaring_bitmap_t* roaring) const { roaring_bitmap_free(roaring); }
};
using OwnedRoaring = std::unique_ptr<roaring_bitmap_t, FreeRoaring>;

// A container as a bitset, with the count before each word. For a rank, CRoaring counts up to 1024
// words, or searches an array twice.
class RankedBitset {
 public:
  // It takes at most ten times the space of such a container.
  static bool suits(const Container& container) {
    return !container.bitset.empty() || container.array.size() >= kWords;
  }

  explicit RankedBitset(const Container& container) {
    container.bitset.copy(reinterpret_cast<char*>(words_.data()), sizeof words_);
    for (size_t at = 0; at < container.array.size(); at += sizeof(uint16_t)) {
      const auto bit = load<uint16_t>(&container.array[at]);
      words_[bit / 64] |= uint64_t{1} << (bit % 64);
    }
    for (size_t i = 1; i < kWords; ++i) {
      below_[i] = below_[i - 1] + std::popcount(words_[i - 1]);
    }
  }

  bool contains(uint16_t bit) const { return (words_[bit / 64] >> (bit % 64) & 1) != 0; }
  uint32_t rank(uint16_t bit) const {
    return below_[bit / 64] + std::popcount(words_[bit / 64] & ((uint64_t{1} << (bit % 64)) - 1));
  }

 private:
  static constexpr size_t kWords = 1024;

  std::array<uint64_t, kWords> words_{};
  std::array<uint16_t, kWords> below_{};
};

namespace {

OwnedRoaring own(roaring_bitmap_t* roaring) {
  if (roaring == nullptr) {
    throw std::bad_alloc();
  }
  return OwnedRoaring(roaring);
}

std::string portable_bytes(const roaring_bitmap_t& roaring) {
  std::string bytes(roaring_bitmap_portable_size_in_bytes(&roaring), '\0');
  roaring_bitmap_portable_serialize(&roaring, bytes.data());
  return bytes;
}

}  // namespace

// CRoaring's bitmap with the count before each container, which its own rank adds up every time.
class Bitmap::Parsed {
 public:
  Parsed(OwnedRoaring roaring, std::span<const Container> containers, const Poll& poll)
      : roaring_(std::move(roaring)) {
    summaries_.reserve(containers.size());
    for (const Container& container : containers) {
      poll();
      summaries_.push_back({.below = static_cast<uint32_t>(count_),
                            .count = container.count,
                            .bitset = RankedBitset::suits(container)
                                          ? std::make_unique<RankedBitset>(container)
                                          : nullptr});
      count_ += container.count;
    }
  }

  const roaring_bitmap_t& roaring() const { return *roaring_; }
  uint64_t count() const { return count_; }
  size_t memory() const {
    return sizeof(Parsed) + roaring_bitmap_portable_size_in_bytes(roaring_.get()) +
           summaries_.size() * sizeof(Summary) +
           sizeof(RankedBitset) * std::ranges::count_if(summaries_, [](const Summary& summary) {
             return summary.bitset != nullptr;
           });
  }

  std::optional<uint32_t> rank(uint32_t offset) const {
    const uint16_t* keys = roaring_->high_low_container.keys;
    const uint16_t key = offset >> 16;
    const size_t place =
        first_where(0, summaries_.size(), [&](size_t i) { return keys[i] >= key; });
    if (place == summaries_.size() || keys[place] != key) {
      return std::nullopt;
    }
    const Summary& summary = summaries_[place];
    if (summary.bitset) {
      const auto bit = static_cast<uint16_t>(offset);
      return summary.bitset->contains(bit)
                 ? std::optional(summary.below + summary.bitset->rank(bit))
                 : std::nullopt;
    }
    const roaring_bitmap_t container = only(place);
    if (!roaring_bitmap_contains(&container, offset)) {
      return std::nullopt;
    }
    // CRoaring counts the offset itself.
    return summary.below + roaring_bitmap_rank(&container, offset) - 1;
  }

  void for_each_batch(const std::function<void(std::span<const uint32_t>)>& visit) const {
    std::vector<uint32_t> offsets;
    for (size_t place = 0; place < summaries_.size(); ++place) {
      const roaring_bitmap_t container = only(place);
      offsets.resize(summaries_[place].count);
      roaring_bitmap_to_uint32_array(&container, offsets.data());
      visit(offsets);
    }
  }

 private:
  struct Summary {
    uint32_t below;
    uint32_t count;
    std::unique_ptr<const RankedBitset> bitset;
  };

  // A borrowed bitmap of one container. CRoaring has no call for that, but its public struct has
  // had these fields from 0.2 to 4.
  roaring_bitmap_t only(size_t place) const {
    roaring_bitmap_t borrowed = *roaring_;
    auto& array = borrowed.high_low_container;
    array.size = 1;
    array.containers += place;
    array.keys += place;
    array.typecodes += place;
    return borrowed;
  }

  OwnedRoaring roaring_;
  std::vector<Summary> summaries_;
  uint64_t count_ = 0;
};

Bitmap Bitmap::of(std::span<const uint32_t> offsets, const Poll& poll) {
  constexpr size_t kOffsetsBetweenPolls = 1024;
  OwnedRoaring roaring = own(roaring_bitmap_create_with_capacity(0));
  for (size_t done = 0; done < offsets.size(); done += kOffsetsBetweenPolls) {
    poll();
    roaring_bitmap_add_many(roaring.get(), std::min(kOffsetsBetweenPolls, offsets.size() - done),
                            offsets.data() + done);
  }
  roaring_bitmap_run_optimize(roaring.get());
  // The format shows the containers, whose types in memory differ between CRoaring's releases.
  const std::string bytes = portable_bytes(*roaring);
  return Bitmap(
      std::make_shared<Parsed>(std::move(roaring), check_portable_format(bytes, poll), poll));
}

Bitmap Bitmap::parse(Bytes bytes, const Poll& poll) {
  const std::vector<Container> containers = check_portable_format(bytes, poll);
  return Bitmap(std::make_shared<Parsed>(
      own(roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size())), containers, poll));
}

std::string Bitmap::serialize() const { return portable_bytes(parsed_->roaring()); }

uint64_t Bitmap::count() const { return parsed_->count(); }

size_t Bitmap::memory() const { return parsed_->memory(); }

bool Bitmap::contains(uint32_t offset) const {
  return roaring_bitmap_contains(&parsed_->roaring(), offset);
}

std::optional<uint32_t> Bitmap::rank(uint32_t offset) const { return parsed_->rank(offset); }

void Bitmap::for_each_batch(const std::function<void(std::span<const uint32_t>)>& visit) const {
  parsed_->for_each_batch(visit);
}

}  // namespace asof
