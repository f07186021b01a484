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

// The headers above brought these in until PostgreSQL 16. The other differences between versions
// are in pg/versions.
#if PG_VERSION_NUM >= 160000
extern "C" {
#include "access/transam.h"
#include "varatt.h"
}
#endif

// A server without translations defines these as macros, which would break a later <libintl.h>.
#ifndef ENABLE_NLS
#undef gettext
#undef dgettext
#undef ngettext
#undef dngettext
#endif
