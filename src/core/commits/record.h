// What recording a commit again may change.
#pragma once

#include <cstdint>

namespace asof {

// Far above any hash, and within what a B-tree entry holds.
constexpr uint32_t kMaxCommitIdSize = 1024;

// A writer that does not know the stored size gives 0, which must not erase a known one.
constexpr int64_t stored_bytes_after(int64_t known, int64_t recorded) {
  return recorded == 0 ? known : recorded;
}

}  // namespace asof
