#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

class InContext {
 public:
  explicit InContext(MemoryContext context) : outer_(MemoryContextSwitchTo(context)) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() { CurrentMemoryContext = outer_; }

 private:
  MemoryContext outer_;
};

// Frees what `body` allocates, for work that is repeated without limit.
template <class Body>
void in_scratch_context(Body body) {
  MemoryContext scratch = call([] {
    return AllocSetContextCreate(CurrentMemoryContext, "asof scratch", ALLOCSET_DEFAULT_SIZES);
  });
  {
    const InContext context(scratch);
    body();
  }
  call([&] { MemoryContextDelete(scratch); });
}

}  // namespace asof::pg
