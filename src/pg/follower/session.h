#pragma once

#include "pg/follower/reconciler.h"

namespace asof::pg {

// The SQLSTATE of an error after which only a resync can go on.
inline constexpr int kContinuityLost = MAKE_SQLSTATE('5', '5', 'A', 'S', '1');

// Connects to the job's source, and follows it until an error or StartOver is thrown. The caller
// holds the job's lock, outside any transaction.
[[noreturn]] void follow(const std::string& job, Hindsight& hindsight);

}  // namespace asof::pg
