#pragma once

#include <gtest/gtest.h>

#include "core/base/bytes.h"

namespace asof::test {

// Every run draws the same numbers, unless GTEST_RANDOM_SEED asks for others.
class Random {
 public:
  uint64_t next() { return hash_bytes(bytes_of(++count_), seed_); }
  size_t below(size_t limit) { return next() % limit; }
  int64_t between(int64_t min, int64_t max) { return min + below(max - min + 1); }
  bool one_in(size_t count) { return below(count) == 0; }

  template <class Items>
  auto& pick(Items& items) {
    return items[below(std::size(items))];
  }
  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  // These do not compress.
  std::string bytes(size_t size) {
    std::string result(size + sizeof(uint64_t), '\0');
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
      store(result.data() + i, next());
    }
    result.resize(size);
    return result;
  }

 private:
  uint64_t seed_ = GTEST_FLAG_GET(random_seed);
  uint64_t count_ = 0;
};

}  // namespace asof::test
