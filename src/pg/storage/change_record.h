#pragma once

#include "pg/storage/heap_page_store.h"
#include "pg/storage/log_writer.h"

namespace asof::pg {

// Adds a change whose overlays were made for the segments of `base`. Where merges have replaced
// those since, it gets overlays for the new ones too; the transaction's own snapshot may still need
// the old. `on_conflict` is as in Rebase. The caller holds TableLock::changing(), if there are any.
void publish_change(Table& table, HeapPageStore& store, const View& base, NewChange change,
                    CommandId command, const std::function<bool()>& on_conflict);

// For a change that no statement is making: a rewind, a prune or an added column's values.
void publish_change(Table& table, HeapPageStore& store, const View& base, NewChange change);

// Under REPEATABLE READ, the log as this transaction's next statement will see it.
std::shared_ptr<const LogState> read_own_snapshot(Table& table);

// Writes the overlays that carry `overlays` over from `before` to `present`.
std::vector<Descriptor> carry_over(const Overlays& overlays, const View& before, const View& after,
                                   const View& present, const Layout& layout, HeapPageStore& store,
                                   const std::function<bool()>& on_conflict);

}  // namespace asof::pg
