#include "pg/storage/own_records.h"

#include <map>

#include "core/history/merge.h"
#include "pg/index/sidecars.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/log_writer.h"
#include "pg/storage/transaction.h"

namespace asof::pg {
namespace {

using Entry = LogState::Entry;

// Fewer records than this never make a merge.
constexpr size_t kRecordsBeforeMerging = 4;

int64_t bytes_of_record(const Entry& entry) {
  if (entry.segment) {
    return weight_of(entry.segment->descriptor());
  }
  auto bytes = static_cast<int64_t>(sizeof(RecordHeader));
  for (const std::shared_ptr<Segment>& overlay : entry.change->overlays) {
    bytes += overlay->descriptor().bytes();
  }
  return bytes;
}

// Some of the newest of the transaction's records, or none.
std::vector<const Entry*> choose_records(const LogState& log) {
  std::vector<const Entry*> own;
  std::vector<MergeCandidate> candidates;
  for (const Entry& entry : log.entries) {
    if (entry.status == LogState::Status::kOwn) {
      own.push_back(&entry);
      candidates.push_back({bytes_of_record(entry), true});
    }
  }
  const std::optional<MergePlan> plan = plan_merge_of_newest(candidates);
  own.erase(own.begin(), plan ? own.begin() + static_cast<ptrdiff_t>(plan->begin) : own.end());
  return own;
}

// One change for those among the records, without their overlays on `folded`. A rewind may move
// later like this because its lock lets no other transaction's write follow it.
std::optional<NewChange> combine_changes(std::span<const Entry* const> records, const View& folded,
                                         const Layout& layout, HeapPageStore& store) {
  std::optional<NewChange> combined;
  std::map<uint64_t, Overlays> by_target;
  for (const Entry* record : records) {
    if (record->change) {
      NewChange& all = combined ? *combined : combined.emplace();
      all.trimming.include(record->change->trimming);
      all.cut = std::min(all.cut, record->change->cut);
      for (const std::shared_ptr<Segment>& overlay : record->change->overlays) {
        by_target[overlay->descriptor().overlay.target].push_back(overlay);
      }
    }
  }
  if (!combined) {
    return std::nullopt;
  }
  for (const auto& [target, overlays] : by_target) {
    const Overlays kept = folded.find(target) ? Overlays() : tidy_overlays(overlays, layout, store);
    for (const std::shared_ptr<Segment>& overlay : kept) {
      combined->overlays.push_back(overlay->descriptor());
    }
    store.remove_others(overlays, kept);
    for (const std::shared_ptr<Segment>& overlay : overlays) {
      if (!find_overlay(kept, overlay->descriptor().nonce)) {
        remove_sidecars(store, overlay->descriptor());
      }
    }
  }
  return combined;
}

}  // namespace

void merge_own_records(Table& table, HeapPageStore& store) {
  if (records_in_transaction(table.relid) < kRecordsBeforeMerging) {
    return;
  }
  const std::shared_ptr<const LogState> log = read_present(table);
  const std::vector<const Entry*> records = choose_records(*log);
  if (records.empty()) {
    return;
  }
  next_command();
  const Layout& layout = table.definition.layout;
  View inputs;
  for (const Entry* record : records) {
    if (record->segment) {
      inputs.add(*log->view.find(record->segment->descriptor().nonce));
    }
  }
  std::optional<Descriptor> merged = merge_segments(inputs, layout, store, OnRepeat::kReplace);
  if (merged) {
    add_sidecars(table, store, *merged);
  }
  for (const View::Member& input : inputs) {
    store.remove(input.descriptor().id);
    remove_sidecars(store, input.descriptor());
  }
  std::optional<NewChange> change = combine_changes(records, inputs, layout, store);
  if (change && !table.definition.indexes.empty()) {
    add_sidecars(table, store, log->view, change->overlays);
  }

  LogWriter writer(table);
  writer.prepare();
  const TableLock lock = TableLock::sequence(table.relid);
  lock.acquire();
  // Readers must not jump over a write that a check of uniqueness needs.
  const std::shared_ptr<const LogState> all =
      read_log(table, present_snapshot(), LogPurpose::kUniqueness);
  int64_t replaces_from = all->manifest->open.back().min;
  for (const Entry& entry : all->entries) {
    if (std::ranges::count(records, entry.sequence, &Entry::sequence) > 0) {
      writer.remove_record(entry);
    } else {
      replaces_from = std::max(replaces_from, entry.sequence + 1);
    }
  }
  // First, or its cut would hide rows that were written after the rewind.
  if (change) {
    writer.add_change(std::move(*change), writing_command(), std::exchange(replaces_from, 0));
  }
  if (merged) {
    writer.add_write(*merged, Footprint::large(), writing_command(), replaces_from);
  }
  lock.release();
  writer.close();
  next_command();
}

}  // namespace asof::pg
