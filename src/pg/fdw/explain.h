#pragma once

#include "pg/fdw/callbacks.h"

namespace asof::pg {

void explain_scan(ForeignScanState* node, ExplainState* output);

}  // namespace asof::pg
