// Each part of the wrapper sets its own callbacks.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "foreign/fdwapi.h"
}

namespace asof::pg {

void set_planner_callbacks(FdwRoutine& routine);
void set_scan_callbacks(FdwRoutine& routine);
void set_modify_callbacks(FdwRoutine& routine);
void set_analyze_callbacks(FdwRoutine& routine);

}  // namespace asof::pg
