// PostgreSQL's base headers. Include this after the standard library's, whose names they redefine,
// and put further server headers after it in an extern "C" block.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

extern "C" {
// clang-format off
#include <postgres.h>
// clang-format on

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
}
