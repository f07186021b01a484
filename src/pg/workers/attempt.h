#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "access/xact.h"
}

namespace asof::pg {

// It is C. Runs `body` behind enter(), and returns the error that it ended with, or null. That has
// been logged, unless it is a cancel. Either way no transaction is left open.
template <class Body>
ErrorData* attempt(Body body) {
  MemoryContext context = CurrentMemoryContext;
  ErrorData* volatile error = nullptr;
  PG_TRY();
  { enter(body); }
  PG_CATCH();
  {
    MemoryContextSwitchTo(context);
    error = CopyErrorData();
    if (error->sqlerrcode != ERRCODE_QUERY_CANCELED) {
      EmitErrorReport();
    }
    FlushErrorState();
  }
  PG_END_TRY();
  HOLD_INTERRUPTS();
  AbortOutOfAnyTransaction();
  RESUME_INTERRUPTS();
  MemoryContextSwitchTo(context);
  return error;
}

}  // namespace asof::pg
