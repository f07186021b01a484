#include "pg/workers/vacuum.h"

#include <array>
#include <cstring>
#include <span>

#include "pg/rows/memory.h"
#include "pg/workers/attempt.h"
#include "pg/workers/database.h"

extern "C" {
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"
}

namespace asof::pg {
namespace {

constexpr int kWatchMilliseconds = 100;

std::array<LOCKTAG, 3> held_by_vacuum;

// A vacuum calls nothing of ours, so this runs in a signal handler and can take no lock. Whatever a
// process waits for lies in shared memory that stays mapped, and a misreading costs one vacuum.
void cancel_if_in_the_way() {
  for (const PGPROC& process : std::span(ProcGlobal->allProcs, MaxBackends)) {
    const LOCK* awaited = *static_cast<LOCK* const volatile*>(&process.waitLock);
    const auto is_awaited = [&](const LOCKTAG& tag) {
      return std::memcmp(&tag, &awaited->tag, sizeof tag) == 0;
    };
    if (awaited != nullptr && process.waitLockMode >= ShareLock &&
        std::ranges::any_of(held_by_vacuum, is_awaited)) {
      QueryCancelPending = 1;
      InterruptPending = 1;
    }
  }
}

// Calls PostgreSQL unguarded.
void run_vacuum(const Backing& backing, bool truncate) {
  StartTransactionCommand();
  MemoryContextSwitchTo(PortalContext);
  VacuumStmt* statement = makeNode(VacuumStmt);
  const auto set = [&](const char* option, bool on) {
    statement->options =
        lappend(statement->options,
                makeDefElem(pstrdup(option), reinterpret_cast<Node*>(makeInteger(on ? 1 : 0)), -1));
  };
  statement->is_vacuumcmd = true;
  set("skip_locked", true);
  // Otherwise the heap's vacuum_truncate decides.
  if (!truncate) {
    set("truncate", false);
  }
  for (const Oid heap : {backing.log.heap, backing.blocks.heap}) {
    statement->rels = lappend(statement->rels, makeVacuumRelation(nullptr, heap, NIL));
  }
  ExecVacuum(make_parsestate(nullptr), statement, true);
  CommitTransactionCommand();
}

}  // namespace

void vacuum_backing(const Backing& backing, bool truncate) {
  static const TimeoutId kWatch =
      call([] { return RegisterTimeout(USER_TIMEOUT, cancel_if_in_the_way); });
  const LOCKTAG database = held_by_vacuum[0] = database_lock();
  SET_LOCKTAG_RELATION(held_by_vacuum[1], MyDatabaseId, backing.log.heap);
  SET_LOCKTAG_RELATION(held_by_vacuum[2], MyDatabaseId, backing.blocks.heap);
  in_scratch_context([&] {
    // VACUUM commits as it goes, and keeps its state there.
    PortalContext = CurrentMemoryContext;
    attempt([&] {
      // So that DROP DATABASE has to wait for a lock, which the timer can see. An abort releases
      // it.
      if (LockAcquire(&database, RowExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL) {
        enable_timeout_every(kWatch, GetCurrentTimestamp(), kWatchMilliseconds);
        run_vacuum(backing, truncate);
        LockRelease(&database, RowExclusiveLock, true);
      }
    });
    disable_timeout(kWatch, false);
    QueryCancelPending = 0;
    PortalContext = nullptr;
  });
}

}  // namespace asof::pg
