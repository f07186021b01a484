// A query seldom wants every column of asof.floor, and `valid` doubles its look-ups. So the planner
// passes the columns that are wanted as a fourth argument, which SQL itself cannot.
#pragma once

#include <span>

#include "pg/boundary/boundary.h"

namespace asof::pg {

void install_floor_projection();

// Sorted. Empty if all are wanted.
std::optional<std::span<const AttrNumber>> wanted_floor_columns(FunctionCallInfo call_info);

}  // namespace asof::pg
