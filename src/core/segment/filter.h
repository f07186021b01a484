// A blocked Bloom filter: a key sets five bits of one 64-bit word, so a test is one cache miss.
// At 12 bits a key, about one absent key in a hundred passes.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "core/segment/page_store.h"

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

// A stored filter, copied into memory a page at a time as tests need it.
class Filter {
 public:
  Filter() = default;
  explicit Filter(size_t stored_size);

  void prefetch(const KeyHash& key) const { prefetch_line(&words_[key.word_among(size_)]); }

  // Calls `read_page(n)` for the bytes of the filter's nth page if that is needed and not loaded.
  template <class ReadPage>
  bool may_contain(const KeyHash& key, ReadPage read_page) {
    const size_t word = key.word_among(size_);
    if (words_[word] == 0 && !loaded_[word / kPageWords]) [[unlikely]] {
      load(word / kPageWords, read_page(word / kPageWords));
    }
    return (key.bits() & ~words_[word]) == 0;
  }

 private:
  static constexpr size_t kPageWords = kPageCapacity / sizeof(uint64_t);

  struct Free {
    void operator()(uint64_t* words) const { std::free(words); }
  };

  void load(size_t page, const std::vector<char>& bytes);

  std::unique_ptr<uint64_t[], Free> words_;  // zero until loaded
  size_t size_ = 0;
  std::vector<bool> loaded_;
};

}  // namespace asof
