#include "core/history/pending_rows.h"

#include "core/history/merge_policy.h"

namespace asof {
namespace {

std::optional<Stamp> find(const View& view, PageStore& store, Bytes key, Stamp bound, Seek seek) {
  Probe probe;
  probe.key = key;
  probe.bound = bound;
  Lookup(view, store).find({&probe, 1}, seek);
  probe.release(store);
  return probe.member != nullptr ? std::optional(probe.stamp) : std::nullopt;
}

}  // namespace

bool contains(const View& view, PageStore& store, Bytes key, Stamp stamp) {
  return view.window().contains(stamp) && find(view, store, key, stamp, Seek::kExact).has_value();
}

Neighbours neighbours(const View& view, PageStore& store, Bytes key, Stamp stamp) {
  Neighbours found;
  if (stamp > view.window().first()) {
    found.previous = find(view, store, key, stamp.previous(), Seek::kFloor);
  }
  if (stamp < view.window().last()) {
    found.next = find(view, store, key, stamp.next(), Seek::kCeiling);
  }
  return found;
}

void PendingRows::spill() {
  if (buffer_.empty()) {
    return;
  }
  runs_.add(std::make_shared<Segment>(buffer_.write(scratch_, on_repeat_), layout_));
  buffer_.clear();
  if (runs_.size() < kMaxMergeInputs) {
    return;
  }

  if (const std::optional<MergePlan> plan = plan_merge_of_newest(runs_.merge_candidates())) {
    Runs kept = runs();
    kept.resize(plan->begin);
    SegmentSink sink(layout_, scratch_);
    merge_rows(runs_.inputs_of(*plan), layout_, scratch_, on_repeat_, sink);
    kept.push_back(std::make_shared<Segment>(sink.finish(), layout_));
    replace_runs(kept);
  }
}

bool PendingRows::contains(Bytes key, Stamp stamp) const {
  return buffer_.contains(key, stamp) || asof::contains(runs_, scratch_, key, stamp);
}

Neighbours PendingRows::neighbours(Bytes key, Stamp stamp) const {
  Neighbours found = buffer_.neighbours(key, stamp);
  found.include(asof::neighbours(runs_, scratch_, key, stamp));
  return found;
}

void PendingRows::emit(RowSink& sink) {
  if (!runs_.empty()) {
    spill();
    merge_rows(runs_, layout_, scratch_, on_repeat_, sink);
  } else if (!buffer_.empty()) {
    buffer_.emit(scratch_, on_repeat_, sink);
  }
}

Descriptor PendingRows::write(PageStore& store) {
  SegmentSink sink(layout_, store);
  emit(sink);
  return sink.finish();
}

PendingRows::Runs PendingRows::take() {
  Runs taken = runs();
  runs_ = {};
  buffer_.clear();
  return taken;
}

void PendingRows::restore(const Runs& earlier) {
  Runs all = runs();
  all.insert(all.begin(), earlier.begin(), earlier.end());
  replace_runs(all);
}

PendingRows::Runs PendingRows::runs() const {
  Runs all;
  for (const View::Member& run : runs_) {
    all.push_back(run.segment);
  }
  return all;
}

void PendingRows::replace_runs(const Runs& runs) {
  View replaced;
  for (const std::shared_ptr<Segment>& run : runs) {
    replaced.add(run);
  }
  runs_ = std::move(replaced);
}

}  // namespace asof
