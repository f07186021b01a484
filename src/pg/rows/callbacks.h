#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "foreign/fdwapi.h"
}

namespace asof::pg {

void set_row_planner_callbacks(FdwRoutine& routine);
void set_row_scan_callbacks(FdwRoutine& routine);
void set_row_modify_callbacks(FdwRoutine& routine);
void install_row_statistics_hook();

// Takes the routine of history tables, and makes it serve row tables too.
void add_row_tables(FdwRoutine& routine);

// The places in a ForeignScan's fdw_private.
enum RowScanField {
  kScanIndex,  // as the kind numbers them, or kNoIndex
  kScanIsBackward,
  kScanIsIndexOnly,
  kScanKeyCount,     // of fdw_exprs; the rest are conditions whose first failure ends the scan
  kScanFirstColumn,  // the columns that are needed, counted from 0, fill the rest
};

}  // namespace asof::pg
