#include "pg/workers/vacuum.h"

extern "C" {
#include "access/xact.h"
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
}

namespace asof::pg {

void vacuum_backing(const Backing& backing, bool truncate) {
  call([&] {
    // VACUUM commits as it goes, and keeps its state under PortalContext.
    PortalContext = AllocSetContextCreate(TopMemoryContext, "asof vacuum", ALLOCSET_SMALL_SIZES);
    StartTransactionCommand();
    MemoryContextSwitchTo(PortalContext);
    VacuumStmt* statement = makeNode(VacuumStmt);
    statement->is_vacuumcmd = true;
    for (const auto& [option, on] : {std::pair("skip_locked", true), {"truncate", truncate}}) {
      statement->options =
          lappend(statement->options,
                  makeDefElem(pstrdup(option), reinterpret_cast<Node*>(makeInteger(on)), -1));
    }
    for (const Oid heap : {backing.log.heap, backing.blocks.heap}) {
      statement->rels = lappend(statement->rels, makeVacuumRelation(nullptr, heap, NIL));
    }
    ExecVacuum(make_parsestate(nullptr), statement, true);
    CommitTransactionCommand();
    MemoryContextSwitchTo(TopMemoryContext);
    MemoryContextDelete(std::exchange(PortalContext, nullptr));
  });
}

}  // namespace asof::pg
