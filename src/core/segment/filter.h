// A blocked Bloom filter: a key sets five bits of one 64-bit word, so a test is one cache miss.
// At 12 bits a key, about one absent key in a hundred passes.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "core/segment/descriptor.h"

namespace asof {

// A key's hash, shared out: bits 0-29 pick the filter's five bits, 30-37 are the key's tag in a
// block, and the top ones pick the filter's word.
class KeyHash {
 public:
  KeyHash() = default;
  explicit KeyHash(Bytes key) : KeyHash(hash_bytes(key)) {}
  explicit KeyHash(uint64_t hash) : hash_(hash) {
    for (int i = 0; i < 5; ++i) {
      bits_ |= uint64_t{1} << (hash >> (6 * i) & 63);
    }
  }

  uint64_t bits() const { return bits_; }
  size_t word_among(size_t words) const { return (hash_ >> 32) * words >> 32; }
  char tag() const { return static_cast<char>(hash_ >> 30); }

 private:
  uint64_t hash_ = 0;
  uint64_t bits_ = 0;
};

std::string build_filter(std::span<const uint64_t> hashes);

// A stored filter. While the NodeCache has room for it, it is copied into memory a page at a time
// as tests need it. Otherwise each test reads the page where it lies.
class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  ~Filter();

  void open(const Extent& stored);
  size_t memory() const { return words_ ? size_ * sizeof(uint64_t) : 0; }

  void prefetch(const PageStore& store, const KeyHash& key) const {
    if (words_) [[likely]] {
      prefetch_line(&words_[key.word_among(size_)]);
    } else {
      prefetch_stored(store, key);
    }
  }
  // Empty if the answer is not in memory.
  std::optional<bool> may_contain(const KeyHash& key) const {
    const size_t word = key.word_among(size_);
    if (!words_ || (words_[word] == 0 && !pages_[word / kPageWords].is_loaded)) [[unlikely]] {
      return std::nullopt;
    }
    return (key.bits() & ~words_[word]) == 0;
  }
  bool read_may_contain(PageStore& store, const Descriptor& segment, const KeyHash& key);

 private:
  static constexpr size_t kPageWords = kPageCapacity / sizeof(uint64_t);

  struct Free {
    void operator()(uint64_t* words) const { std::free(words); }
  };

  struct Page {
    Extent extent;
    bool is_loaded;
  };

  void prefetch_stored(const PageStore& store, const KeyHash& key) const;
  void keep_if_room(const Descriptor& segment);

  std::unique_ptr<uint64_t[], Free> words_;  // zero until loaded; null unless it is kept
  size_t size_ = 0;
  std::vector<Page> pages_;
};

}  // namespace asof
