#pragma once

#include <cstdint>
#include <functional>

namespace asof {

// Called often during long work, which it cancels by throwing.
using Poll = std::function<void()>;

inline void never_cancel() {}

// Hears now and then how many rows long work has got through. It may be empty.
using Progress = std::function<void(int64_t rows)>;
constexpr int64_t kRowsPerReport = 4096;

}  // namespace asof
