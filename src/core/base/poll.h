#pragma once

#include <functional>

namespace asof {

// Called often during long work, which it cancels by throwing.
using Poll = std::function<void()>;

inline void never_cancel() {}

}  // namespace asof
