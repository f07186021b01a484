#include "pg/storage/merger.h"

#include "core/history/changes.h"
#include "pg/storage/change_record.h"
#include "pg/storage/locks.h"
#include "pg/storage/retention.h"

extern "C" {
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

using Status = LogState::Status;

using Clock = std::chrono::steady_clock;

// A merge waits for a change in flight as long again as it took, and this much more.
constexpr std::chrono::seconds kLeastPatience{1};

// A new index's last rows are read while changes and merges wait.
constexpr int64_t kFewIndexedRows = 200000;
constexpr int kMaxIndexRounds = 8;

// Under REPEATABLE READ, later commits must stay out of a manifest that this transaction will read.
Snapshot transaction_snapshot() {
  return IsolationUsesXactSnapshot() ? call([] { return GetTransactionSnapshot(); })
                                     : present_snapshot();
}

SqlError cannot_serialize(const std::string& cause, const std::string& function) {
  return SqlError(ERRCODE_T_R_SERIALIZATION_FAILURE,
                  "could not serialize access due to a concurrent " + cause)
      .hint("Run " + function + " in a READ COMMITTED transaction.");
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

bool has_untidy_overlays(const Table& table, const View::Member& member) {
  return member.overlays && !table.unmergeable.contains(member.descriptor().nonce) &&
         are_untidy(member.overlays->overlays(), table.definition.layout);
}

bool is_manifest_due(const Table& table, const LogState& log) {
  return log.is_cluttered() || std::ranges::any_of(log.view, [&](const View::Member& member) {
           return has_untidy_overlays(table, member) || has_stray_sidecar(table, member);
         });
}

bool is_sidecar_due(const Table& table, const View::Member& member) {
  return lacks_sidecar(table, member) && !table.unmergeable.contains(member.descriptor().nonce);
}

bool is_merge_due(const Table& table, const LogState& log) {
  return plan_merge(log.merge_candidates()) ||
         std::ranges::any_of(
             log.view, [&](const View::Member& member) { return is_sidecar_due(table, member); });
}

// Each index reads the output again.
int64_t rows_to_merge(const Table& table, const View& inputs) {
  return inputs.stored_rows() * (1 + std::ssize(table.definition.indexes));
}

View view_of(const std::shared_ptr<Segment>& segment) {
  View view;
  if (segment) {
    view.add(segment);
  }
  return view;
}

}  // namespace

bool is_upkeep_due(const Table& table, const LogState& log) {
  return is_manifest_due(table, log) || is_merge_due(table, log) || due_horizon(table, log);
}

std::shared_ptr<const LogState> Merger::read_log_for_merge(Snapshot (*snapshot)()) {
  const TableLock lock = TableLock::sequence(table_.relid);
  lock.acquire();
  std::shared_ptr<const LogState> log = read_log(table_, snapshot(), LogPurpose::kMerge);
  lock.release();
  return log;
}

bool Merger::claim_inputs(const LogState& log) {
  std::vector<MergeCandidate> candidates = log.merge_candidates();
  const auto lock_of = [&](size_t rank) {
    return TableLock::segment(table_.relid, log.view[rank].descriptor().last_write);
  };
  while (const std::optional<MergePlan> plan = plan_merge(candidates)) {
    size_t rank = plan->begin;
    while (rank < plan->end && !table_.unmergeable.contains(log.view[rank].descriptor().nonce) &&
           lock_of(rank).try_acquire()) {
      ++rank;
    }
    if (rank == plan->end) {
      inputs_ = log.view.inputs_of(*plan);
      return true;
    }
    candidates[rank].joins_previous = false;
    candidates[rank].waste = 0;
    if (rank + 1 < candidates.size()) {
      candidates[rank + 1].joins_previous = false;
    }
    while (rank-- > plan->begin) {
      lock_of(rank).release();
    }
  }
  return false;
}

// One at a time, from the newest, so that a long one keeps no other from being merged.
bool Merger::claim_for_sidecars(const LogState& log) {
  for (size_t rank = log.view.size(); rank-- > 0 && !only_sidecars_;) {
    const View::Member& member = log.view[rank];
    if (is_sidecar_due(table_, member) &&
        TableLock::segment(table_.relid, member.descriptor().last_write).try_acquire()) {
      inputs_.add(member);
      only_sidecars_ = true;
    }
  }
  return only_sidecars_;
}

bool Merger::plan(bool may_wait) {
  inputs_ = {};
  only_sidecars_ = false;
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
  const bool due = claim_inputs(*log) || claim_for_sidecars(*log) || is_manifest_due(table_, *log);
  if (may_wait || !due) {
    manifest.release();
  }
  return due;
}

// Returns false, having undone the work, if it met damage in what it read.
bool Merger::unless_damaged(const View& read, const std::function<void()>& work) {
  const int64_t earlier_segment = store_.last_segment_id();
  try {
    work();
    return true;
  } catch (const Error& error) {
    store_.unpin_all();
    if (store_.last_segment_id() != earlier_segment) {
      next_command();
      freed_bytes_ += store_.remove(store_.last_segment_id());
    }
    for (const View::Member& member : read) {
      table_.unmergeable.insert(member.descriptor().nonce);
    }
    call([&] {
      ereport(WARNING, errcode(ERRCODE_DATA_CORRUPTED),
              errmsg("could not merge segments of history table \"%s\": %s",
                     get_rel_name(table_.relid), error.what()),
              errhint("Run asof.verify on the table to list the damage."));
    });
    return false;
  }
}

// Null if the inputs have no row left.
std::shared_ptr<Segment> Merger::merge_inputs(ProgressReport& progress) {
  const Layout& layout = table_.definition.layout;
  const std::optional<Descriptor> merged = merge_segments(
      inputs_, layout, store_, OnRepeat::kReplace, progress.begin_step(inputs_.stored_rows()));
  next_command();
  for (const View::Member& input : inputs_) {
    freed_bytes_ += store_.remove(input.descriptor().id);
  }
  return merged ? std::make_shared<Segment>(*merged, layout) : nullptr;
}

void Merger::write_sidecars(const View& view, ProgressReport& progress) {
  for (const View::Member& member : view) {
    sidecars_.write(member, progress);
  }
}

// The overlays of the next manifest. The pages of the others are removed.
Overlays Merger::take_over_overlays(const LogState& log, const std::shared_ptr<Segment>& merged) {
  const Layout& layout = table_.definition.layout;
  Overlays kept;
  Overlays late;  // on the inputs, since the merge read them
  for (const View::Member& member : log.view) {
    if (!member.overlays) {
      continue;
    }
    Overlays overlays = member.overlays->overlays();
    if (const View::Member* input = inputs_.find(member.descriptor().nonce)) {
      std::ranges::copy_if(overlays, std::back_inserter(late), [&](const auto& overlay) {
        return !input->overlays ||
               !find_overlay(input->overlays->overlays(), overlay->descriptor().nonce);
      });
      continue;
    }
    if (has_untidy_overlays(table_, member)) {
      View alone;
      alone.add(member);
      unless_damaged(alone, [&] { overlays = tidy_overlays(overlays, layout, store_); });
    }
    std::ranges::move(overlays, std::back_inserter(kept));
  }

  if (merged && !late.empty()) {
    View output;
    output.add(merged);
    for (Descriptor& carried : carry_over(late, inputs_, with_overlays(inputs_, late, layout),
                                          output, layout, store_, [] { return true; })) {
      carried.first_write = carried.last_write = log.next_sequence - 1;
      kept.push_back(open_overlay(std::move(carried)));
    }
  }
  freed_bytes_ += store_.remove_others(log.overlays, kept);
  return kept;
}

// Writes a manifest that takes over every finished record, with `merged` in place of the inputs.
void Merger::publish(const LogState& log, const std::shared_ptr<Segment>& merged) {
  next_command();
  LogWriter writer(table_);
  LoadedManifest manifest{log.manifest->generation + 1,    random_nonce(), open_intervals(log), {},
                          take_over_overlays(log, merged), log.trimming};
  size_t replaced = 0;
  bool after_in_flight = false;
  for (const LogState::Entry& entry : log.entries) {
    if (entry.status == Status::kInFlight) {
      after_in_flight |= entry.change == nullptr;
      continue;
    }
    if (entry.status != Status::kInManifest) {
      freed_bytes_ += writer.remove_record(entry);
    }
    if (entry.change) {
      // Its own transaction's snapshot may miss a write that a rewind has to cut.
      if (after_in_flight && entry.change->trimming.rewinds > 0) {
        throw cannot_serialize("write", function_);
      }
    } else if (inputs_.find(entry.segment->descriptor().nonce) == nullptr) {
      manifest.segments.push_back({entry.segment, entry.cut});
    } else if (++replaced == inputs_.size() && merged) {
      // A rewind after the newest input, perhaps during the merge, is after them all.
      manifest.segments.push_back({merged, entry.cut});
    }
  }
  if (replaced != inputs_.size()) {
    throw SqlError(ERRCODE_INTERNAL_ERROR, "segments vanished while they were being merged");
  }
  freed_bytes_ += sidecars_.fit(log, manifest);
  if (log.manifest->generation > 0) {
    freed_bytes_ += writer.remove_manifest(log.manifest->generation);
  }
  writer.add_manifest(manifest.generation, encode_manifest(manifest));
  writer.close();
  next_command();

  LogState next;
  next.manifest = std::make_shared<LoadedManifest>(std::move(manifest));
  next.assemble({}, table_.definition.layout, &log);
  more_due_ = is_merge_due(table_, next);
}

void Merger::run() {
  const Clock::time_point start = Clock::now();
  std::shared_ptr<Segment> merged;
  ProgressReport progress(
      only_sidecars_ ? ProgressReport::Kind::kIndex : ProgressReport::Kind::kMerge, table_.relid);
  progress.expect(only_sidecars_ ? sidecars_.rows_due(inputs_[0]) : rows_to_merge(table_, inputs_));
  if (!only_sidecars_ && !unless_damaged(inputs_, [&] { merged = merge_inputs(progress); })) {
    inputs_ = {};
  }
  const View indexed = only_sidecars_ ? std::exchange(inputs_, {}) : view_of(merged);
  if (!unless_damaged(indexed, [&] { write_sidecars(indexed, progress); })) {
    freed_bytes_ += sidecars_.discard();
  }
  ProgressReport::end();
  const TableLock manifest = TableLock::manifest(table_.relid);
  std::shared_ptr<const LogState> log;
  poll_until(store_, Clock::now() - start + kLeastPatience, [&] {
    manifest.acquire();
    log = read_log_for_merge(present_snapshot);
    if (std::ranges::none_of(inputs_, [&](const View::Member& input) {
          return log->is_being_changed(input.descriptor().nonce);
        })) {
      return true;
    }
    manifest.release();
    TableLock::turnstile(table_.relid).try_acquire();
    return false;
  });
  publish(*log, merged);
}

// The caller has kept changes and other merges out.
std::shared_ptr<const LogState> Merger::read_log_alone() {
  next_command();
  std::shared_ptr<const LogState> log = read_log_for_merge(transaction_snapshot);
  if (log->has_newer_manifest) {
    throw cannot_serialize("merge", function_);
  }
  return log;
}

void Merger::follow_indexes(const char* function) {
  function_ = function;
  ProgressReport progress(ProgressReport::Kind::kIndex, table_.relid);
  const auto write_due = [&](const View& view) {
    int64_t rows = 0;
    for (const View::Member& member : view) {
      rows += sidecars_.rows_due(member);
    }
    progress.expect(rows);
    write_sidecars(view, progress);
    return rows;
  };
  // Each round catches up with what was written during the last.
  for (int round = 0; round < kMaxIndexRounds; ++round) {
    const std::shared_ptr<const LogState> log =
        read_log(table_, transaction_snapshot(), LogPurpose::kPeek);
    size_t claims = 0;
    for (const View::Member& member : log->view) {
      // Only to save work: if a merge takes the segment all the same, its sidecars are dropped.
      if (sidecars_.rows_due(member) >= kFewIndexedRows && ++claims <= kMaxMergeInputs) {
        TableLock::segment(table_.relid, member.descriptor().last_write).try_acquire();
      }
    }
    if (write_due(log->view) < kFewIndexedRows) {
      break;
    }
  }
  TableLock::acquire_for_changes(table_.relid);
  TableLock::compacting(table_.relid).acquire();
  const std::shared_ptr<const LogState> log = read_log_alone();
  write_due(log->view);
  if (!sidecars_.empty() || std::ranges::any_of(log->view, [&](const View::Member& member) {
        return has_stray_sidecar(table_, member);
      })) {
    publish(*log, nullptr);
  }
  ProgressReport::end();
}

void Merger::compact() {
  TableLock::acquire_for_changes(table_.relid);
  TableLock::compacting(table_.relid).acquire();
  int64_t end_sequence = kHighest;
  ProgressReport progress(ProgressReport::Kind::kMerge, table_.relid);
  for (;;) {
    const std::shared_ptr<const LogState> log = read_log_alone();
    if (std::ranges::any_of(log->view, [&](const View::Member& member) {
          return log->is_being_changed(member.descriptor().nonce);
        })) {
      throw cannot_serialize("update", function_);
    }
    // Not the segments written meanwhile, or a stream of writes would keep this going for ever.
    end_sequence = std::min(end_sequence, log->next_sequence);
    std::vector<MergeCandidate> candidates = log->merge_candidates();
    candidates.resize(std::ranges::count_if(log->view, [&](const View::Member& member) {
      return member.descriptor().last_write < end_sequence;
    }));
    const std::optional<MergePlan> plan = plan_compaction(candidates);
    inputs_ = {};
    if (plan) {
      inputs_ = log->view.inputs_of(*plan);
      progress.expect(rows_to_merge(table_, inputs_));
      const std::shared_ptr<Segment> merged = merge_inputs(progress);
      write_sidecars(view_of(merged), progress);
      publish(*log, merged);
    } else {
      write_sidecars(log->view, progress);
      if (log->clutter > 0 || !sidecars_.empty()) {
        publish(*log, nullptr);
      }
      ProgressReport::end();
      return;
    }
  }
}

}  // namespace asof::pg
