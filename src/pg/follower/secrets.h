// Keeps a statement that may hold a password out of the server's log and its statistics.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "utils/backend_status.h"
}

namespace asof::pg {

// Called once, as the library is loaded.
void install_password_masking();

}  // namespace asof::pg

namespace asof::pg::internal {

void blot_out_running_statement();

// It is C: an error leaves it by longjmp, and whoever catches that restores the context stack.
inline Datum run_hiding_statement(PGFunction function, FunctionCallInfo fcinfo, const char* title) {
  ErrorContextCallback* const outer = error_context_stack;
  // Not chained to the outer contexts, which quote the statements that led here.
  ErrorContextCallback hiding{nullptr, [](void*) { errhidestmt(true); }, nullptr};
  error_context_stack = &hiding;
  pgstat_report_activity(STATE_RUNNING, title);
  blot_out_running_statement();
  const Datum result = function(fcinfo);
  error_context_stack = outer;
  return result;
}

}  // namespace asof::pg::internal

// ASOF_SQL_FUNCTION for one that takes a connection string. pg_stat_activity shows `title`.
#define ASOF_SQL_FUNCTION_WITH_SECRET(name, title)                                                \
  static Datum name##_body(FunctionCallInfo fcinfo);                                              \
  extern "C" {                                                                                    \
  PG_FUNCTION_INFO_V1(name);                                                                      \
  Datum name(PG_FUNCTION_ARGS) {                                                                  \
    return ::asof::pg::internal::run_hiding_statement(::asof::pg::Shim<name##_body>::run, fcinfo, \
                                                      title);                                     \
  }                                                                                               \
  }                                                                                               \
  static Datum name##_body(FunctionCallInfo fcinfo)
