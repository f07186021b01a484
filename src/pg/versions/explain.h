// EXPLAIN's declarations, which PostgreSQL 18 spreads over three headers.
#pragma once

#include "pg/boundary/postgres.h"

extern "C" {
#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
}
