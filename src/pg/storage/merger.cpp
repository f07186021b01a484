#include "pg/storage/merger.h"

#include "core/history/merge.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_writer.h"

extern "C" {
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

using Status = LogState::Status;

// A command cannot delete what it wrote itself.
void next_command() {
  call([] {
    GetCurrentCommandId(true);
    CommandCounterIncrement();
  });
}

// Under REPEATABLE READ, later commits must stay out of a manifest that this transaction will read.
Snapshot transaction_snapshot() {
  return IsolationUsesXactSnapshot() ? call([] { return GetTransactionSnapshot(); })
                                     : present_snapshot();
}

SqlError cannot_serialize(const std::string& cause) {
  return SqlError(ERRCODE_T_R_SERIALIZATION_FAILURE,
                  "could not serialize access due to a concurrent " + cause)
      .hint("Run asof.compact in a READ COMMITTED transaction.");
}

std::vector<Interval> open_intervals(const LogState& log) {
  std::vector<Interval> open;
  bool adjoins = false;
  for (const LogState::Entry& entry : log.entries) {
    if (entry.status == Status::kInFlight) {
      if (!adjoins) {
        open.push_back(Interval::none());
      }
      open.back().include(entry.sequence);
    }
    adjoins = entry.adjoins_next;
  }
  open.push_back({log.next_sequence, kHighest});
  return open;
}

}  // namespace

std::shared_ptr<const LogState> Merger::read_log_for_merge(Snapshot (*snapshot)()) {
  const TableLock lock = TableLock::sequence(table_.relid);
  lock.acquire();
  std::shared_ptr<const LogState> log = read_log(table_, snapshot(), LogPurpose::kMerge);
  lock.release();
  return log;
}

bool Merger::is_input(const LogState::Entry& entry) const {
  return entry.segment && std::ranges::any_of(inputs_, [&](const View::Member& input) {
           return input.segment->descriptor().nonce == entry.segment->descriptor().nonce;
         });
}

bool Merger::claim_inputs(const LogState& log) {
  std::vector<MergeCandidate> candidates = log.merge_candidates();
  const auto lock_of = [&](size_t rank) {
    return TableLock::segment(table_.relid, log.view[rank].segment->descriptor().last_write);
  };
  while (const std::optional<MergePlan> plan = plan_merge(candidates)) {
    size_t rank = plan->begin;
    while (rank < plan->end &&
           !table_.unmergeable.contains(log.view[rank].segment->descriptor().nonce) &&
           lock_of(rank).try_acquire()) {
      ++rank;
    }
    if (rank == plan->end) {
      inputs_ = log.view.inputs_of(*plan);
      return true;
    }
    candidates[rank].joins_previous = false;
    candidates[rank].hidden_share = 0;
    if (rank + 1 < candidates.size()) {
      candidates[rank + 1].joins_previous = false;
    }
    while (rank-- > plan->begin) {
      lock_of(rank).release();
    }
  }
  return false;
}

bool Merger::plan(bool may_wait) {
  inputs_ = {};
  const TableLock manifest = TableLock::manifest(table_.relid);
  if (!TableLock::merging(table_.relid).try_acquire()) {
    return false;
  }
  // While this is held, no merge can finish between the reading and the claims.
  if (may_wait) {
    manifest.acquire();
  } else if (!manifest.try_acquire()) {
    return false;
  }
  const std::shared_ptr<const LogState> log = read_log_for_merge(present_snapshot);
  const bool due = claim_inputs(*log) || log->is_cluttered();
  if (may_wait || !due) {
    manifest.release();
  }
  return due;
}

// Empty if rewinds have left the inputs no row.
std::optional<Descriptor> Merger::merge_inputs() {
  std::optional<Descriptor> merged;
  if (!inputs_.window().empty()) {
    merged = merge_segments(inputs_, table_.definition.layout, store_, store_, OnRepeat::kReplace);
  }
  next_command();
  for (const View::Member& input : inputs_) {
    freed_bytes_ += store_.remove(input.segment->descriptor().id);
  }
  return merged;
}

// Writes a manifest that takes over every finished record, with `merged` in place of the inputs.
void Merger::publish(const LogState& log, const std::optional<Descriptor>& merged) {
  next_command();
  LogWriter writer(table_);
  LoadedManifest manifest{
      log.manifest->generation + 1, random_nonce(), open_intervals(log), {}, log.rewinds};
  size_t replaced = 0;
  bool after_in_flight = false;
  for (const LogState::Entry& entry : log.entries) {
    if (entry.status == Status::kInFlight) {
      after_in_flight = true;
      continue;
    }
    if (entry.status != Status::kInManifest) {
      freed_bytes_ += writer.remove_write(entry.sequence);
    }
    if (entry.is_rewind()) {
      // Its own transaction's snapshot may miss a write that it has to cut.
      if (after_in_flight) {
        throw cannot_serialize("write");
      }
    } else if (!is_input(entry)) {
      manifest.segments.push_back({entry.segment, entry.cut});
    } else if (++replaced == inputs_.size() && merged) {
      // A rewind after the newest input, perhaps during the merge, is after them all.
      manifest.segments.push_back(
          {std::make_shared<Segment>(*merged, table_.definition.layout), entry.cut});
    }
  }
  if (replaced != inputs_.size()) {
    throw SqlError(ERRCODE_INTERNAL_ERROR, "segments vanished while they were being merged");
  }
  if (log.manifest->generation > 0) {
    freed_bytes_ += writer.remove_manifest(log.manifest->generation);
  }
  writer.add_manifest(manifest);
  writer.close();
  next_command();

  View view;
  for (const auto& [segment, cut] : manifest.segments) {
    view.add(segment, cut);
  }
  more_due_ = plan_merge(view.merge_candidates()).has_value();
}

void Merger::run() {
  std::optional<Descriptor> merged;
  const int64_t earlier_segment = store_.last_segment_id();
  try {
    if (!inputs_.empty()) {
      merged = merge_inputs();
    }
  } catch (const Error& error) {
    store_.unpin_all();
    if (store_.last_segment_id() != earlier_segment) {
      next_command();
      freed_bytes_ += store_.remove(store_.last_segment_id());
    }
    for (const View::Member& input : inputs_) {
      table_.unmergeable.insert(input.segment->descriptor().nonce);
    }
    inputs_ = {};
    call([&] {
      ereport(WARNING, errcode(ERRCODE_DATA_CORRUPTED),
              errmsg("could not merge segments of history table \"%s\": %s",
                     get_rel_name(table_.relid), error.what()),
              errhint("Run asof.verify on the table to list the damage."));
    });
  }
  TableLock::manifest(table_.relid).acquire();
  publish(*read_log_for_merge(present_snapshot), merged);
}

void Merger::compact() {
  TableLock::compacting(table_.relid).acquire();
  int64_t end_sequence = kHighest;
  for (;;) {
    next_command();
    const std::shared_ptr<const LogState> log = read_log_for_merge(transaction_snapshot);
    if (log->has_newer_manifest) {
      throw cannot_serialize("merge");
    }
    // Not the segments written meanwhile, or a stream of writes would keep this going for ever.
    end_sequence = std::min(end_sequence, log->next_sequence);
    std::vector<MergeCandidate> candidates = log->merge_candidates();
    candidates.resize(std::ranges::count_if(log->view, [&](const View::Member& member) {
      return member.segment->descriptor().last_write < end_sequence;
    }));
    const std::optional<MergePlan> plan = plan_compaction(candidates);
    inputs_ = {};
    if (plan) {
      inputs_ = log->view.inputs_of(*plan);
      publish(*log, merge_inputs());
    } else {
      if (log->clutter > 0) {
        publish(*log, std::nullopt);
      }
      return;
    }
  }
}

void Merger::merge_own_writes() {
  View own;
  std::shared_ptr<const LogState> log = read_log(table_, present_snapshot(), LogPurpose::kPeek);
  for (const LogState::Entry& entry : log->entries) {
    if (entry.status == Status::kOwn && !entry.is_rewind()) {
      own.add(entry.segment, entry.cut);
    }
  }
  const std::optional<MergePlan> plan = plan_merge_of_newest(own.merge_candidates());
  if (!plan) {
    return;
  }
  inputs_ = own.inputs_of(*plan);
  std::optional<Descriptor> merged = merge_inputs();

  LogWriter writer(table_);
  writer.prepare();
  const TableLock lock = TableLock::sequence(table_.relid);
  lock.acquire();
  // Readers must not jump over a write that a check of uniqueness needs.
  log = read_log(table_, present_snapshot(), LogPurpose::kUniqueness);
  int64_t replaces_from = log->manifest->open.back().min;
  for (const LogState::Entry& entry : log->entries) {
    if (is_input(entry)) {
      writer.remove_write(entry.sequence);
    } else {
      replaces_from = std::max(replaces_from, entry.sequence + 1);
    }
  }
  if (merged) {
    writer.add_write(*merged, call([] { return GetCurrentCommandId(true); }), replaces_from);
  }
  lock.release();
  writer.close();
  next_command();
}

}  // namespace asof::pg
