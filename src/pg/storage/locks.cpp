#include "pg/storage/locks.h"
#include "pg/versions/relations.h"

extern "C" {
#include "storage/latch.h"
#include "utils/wait_event.h"
}

namespace asof::pg {

void TableLock::acquire_past_turnstile() const {
  if (!holds_lock(tag_, mode_)) {
    const TableLock passing(tag_.locktag_field2, kTurnstile, 0, ShareLock);
    passing.acquire();
    passing.release();
    acquire();
  }
}

bool TableLock::is_contended(const LOCKTAG& tag, LOCKMODE mode) {
  return call([&] {
    if (LockAcquire(&tag, mode, false, true) == LOCKACQUIRE_NOT_AVAIL) {
      return true;
    }
    LockRelease(&tag, mode, false);
    return false;
  });
}

void poll_until(PageStore& store, std::chrono::steady_clock::duration patience,
                const std::function<bool()>& done) {
  constexpr long kNapMilliseconds = 4;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw GiveWay();
    }
    call([] {
      WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, kNapMilliseconds,
                PG_WAIT_EXTENSION);
      ResetLatch(MyLatch);
    });
    store.poll();
  }
}

}  // namespace asof::pg
