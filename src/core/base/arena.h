#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/base/bytes.h"

namespace asof {

// Hands out 8-byte aligned memory that stays in place until reset().
class Arena {
 public:
  char* allocate(size_t size) {
    size = (size + 7) & ~size_t{7};
    if (size > static_cast<size_t>(end_ - next_)) [[unlikely]] {
      grow(size);
    }
    char* result = next_;
    next_ += size;
    return result;
  }

  Bytes copy(Bytes bytes) {
    char* to = allocate(bytes.size());
    bytes.copy(to, bytes.size());
    return {to, bytes.size()};
  }

  // The bytes handed out since reset(), with what was lost at the ends of chunks.
  size_t used() const { return reserved_ - (end_ - next_); }

  // Keeps one modest chunk, so that an arena reset for each batch stops allocating.
  void reset();

 private:
  struct Chunk {
    std::unique_ptr<char[]> memory;
    size_t size;
  };

  void grow(size_t size);

  std::vector<Chunk> chunks_;
  // Never null, so that an empty allocation is still a valid pointer.
  char* next_ = nothing();
  char* end_ = nothing();
  size_t reserved_ = 0;

  static char* nothing() {
    alignas(8) static char byte;
    return &byte;
  }
};

}  // namespace asof
