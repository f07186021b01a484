#include "pg/storage/change_record.h"

#include "core/history/changes.h"
#include "core/history/repeats.h"
#include "pg/index/sidecars.h"
#include "pg/index/table_index.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/own_records.h"
#include "pg/storage/pending_statement.h"
#include "pg/storage/transaction.h"

extern "C" {
#include "access/xact.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// On top of what the statement's own changes take.
constexpr size_t kMemoryForCarrying = size_t{16} << 20;

void index_new_values(Table& table, HeapPageStore& store, std::vector<Descriptor>& overlays) {
  const auto is_indexed = [&](const Descriptor& overlay) {
    return std::ranges::any_of(table.definition.indexes,
                               [&](const auto& index) { return index->count_cells(overlay) > 0; });
  };
  if (std::ranges::any_of(overlays, is_indexed)) {
    Overlays all;
    std::ranges::transform(overlays, std::back_inserter(all), open_overlay);
    // Not the statement's own view, which may lack changes to the index's other columns.
    const std::shared_ptr<const LogState> present =
        read_log(table, present_snapshot(), LogPurpose::kPeek);
    add_sidecars(table, store, with_overlays(present->view, all, table.definition.layout),
                 overlays);
  }
}

// The caller holds TableLock::manifest().
void fit_to_present(Table& table, HeapPageStore& store, const View& base,
                    std::vector<Descriptor>& overlays, const std::function<bool()>& on_conflict) {
  const std::shared_ptr<const LogState> present = read_present(table);
  // A later write may have replaced a row without touching its segment.
  const bool must_check_all = IsolationUsesXactSnapshot() && table.definition.replace_duplicates &&
                              !where_rows_may_repeat(present->view).empty();
  Overlays all;
  Overlays outdated;
  for (const Descriptor& overlay : overlays) {
    const View::Member* then = base.find(overlay.overlay.target);
    const View::Member* now = present->view.find(overlay.overlay.target);
    all.push_back(open_overlay(overlay));
    if (then != nullptr && (must_check_all || now == nullptr || *now != *then)) {
      outdated.push_back(all.back());
    }
  }
  if (!outdated.empty()) {
    const Layout& layout = table.definition.layout;
    std::ranges::move(carry_over(outdated, base, with_overlays(base, all, layout), present->view,
                                 layout, store, on_conflict),
                      std::back_inserter(overlays));
  }
}

}  // namespace

std::shared_ptr<const LogState> read_own_snapshot(Table& table) {
  SnapshotData own = *call([] { return GetTransactionSnapshot(); });
  own.curcid = InvalidCommandId;
  return read_log(table, &own, LogPurpose::kQuery);
}

std::vector<Descriptor> carry_over(const Overlays& overlays, const View& before, const View& after,
                                   const View& present, const Layout& layout, HeapPageStore& store,
                                   const std::function<bool()>& on_conflict) {
  ScratchPageStore scratch;
  Changes changes(layout, scratch, kMemoryForCarrying);
  for (const std::shared_ptr<Segment>& overlay : overlays) {
    rebase({before, after, present, on_conflict}, overlay, layout, store, changes);
  }
  std::vector<Descriptor> carried = changes.write(store);
  scratch.close();
  return carried;
}

void publish_change(Table& table, HeapPageStore& store, const View& base, NewChange change,
                    CommandId command, const std::function<bool()>& on_conflict) {
  // Once the record is in the log, no merge replaces its segments until the transaction ends.
  const TableLock manifest = TableLock::manifest(table.relid);
  const bool has_overlays = !change.overlays.empty();
  if (has_overlays) {
    index_new_values(table, store, change.overlays);
    manifest.acquire();
    fit_to_present(table, store, base, change.overlays, on_conflict);
  }
  LogWriter writer(table);
  writer.add_change(std::move(change), command);
  writer.close();
  if (has_overlays) {
    manifest.release();
  }
  note_change(table.relid);
}

void publish_change(Table& table, HeapPageStore& store, const View& base, NewChange change) {
  merge_own_records(table, store);
  publish_change(table, store, base, std::move(change), writing_command(), [] { return true; });
  PendingStatement::note_changed_rows(table.relid);
}

}  // namespace asof::pg
