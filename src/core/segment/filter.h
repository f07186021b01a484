// A blocked Bloom filter: a key sets five bits of one 64-bit word, so a test is one cache miss.
// At 12 bits a key, about one absent key in a hundred passes.
//
// A key's hash is shared out: bits 0-29 pick the five bits, 30-37 are its tag in a block, and the
// top ones pick the word.
#pragma once

#include <span>
#include <vector>

#include "core/base/bytes.h"

namespace asof {

inline char tag_of(uint64_t hash) { return static_cast<char>(hash >> 30); }

class Filter {
 public:
  Filter() = default;
  explicit Filter(std::span<const uint64_t> hashes) : words_(hashes.size() * kBitsPerKey / 64 + 1) {
    for (const uint64_t hash : hashes) {
      words_[word_of(hash)] |= bits_of(hash);
    }
  }
  explicit Filter(Bytes stored) : words_(stored.size() / sizeof(uint64_t)) {
    require_sound(!words_.empty(), "a filter is empty");
    std::memcpy(words_.data(), stored.data(), bytes().size());
  }

  bool loaded() const { return !words_.empty(); }
  Bytes bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t)};
  }

  void prefetch(uint64_t hash) const { __builtin_prefetch(&words_[word_of(hash)]); }
  bool may_contain(uint64_t hash) const { return (bits_of(hash) & ~words_[word_of(hash)]) == 0; }

 private:
  static constexpr size_t kBitsPerKey = 12;

  size_t word_of(uint64_t hash) const { return (hash >> 32) * words_.size() >> 32; }
  static uint64_t bits_of(uint64_t hash) {
    const auto bit = [hash](int i) { return uint64_t{1} << (hash >> (6 * i) & 63); };
    return bit(0) | bit(1) | bit(2) | bit(3) | bit(4);
  }

  std::vector<uint64_t> words_;
};

}  // namespace asof
