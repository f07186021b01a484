#include "core/history/merge.h"

#include "core/history/range_scan.h"
#include "core/history/repeats.h"
#include "core/history/summary.h"

namespace asof {
namespace {

std::optional<MergePlan> plan_for(const Overlays& overlays) {
  std::vector<MergeCandidate> candidates;
  for (const std::shared_ptr<Segment>& overlay : overlays) {
    candidates.push_back({overlay->descriptor().bytes(), true});
  }
  return plan_merge_of_overlays(candidates);
}

}  // namespace

int64_t merge_rows(const View& inputs, const Layout& layout, PageStore& store, OnRepeat on_repeat,
                   RowSink& sink) {
  Output output(inputs, store, Projection::all_columns(layout), sink);
  RangeScan scan(inputs, store, output);
  int64_t repeats = 0;
  scan.on_repeat = [&](const Row& row) {
    if (on_repeat == OnRepeat::kThrow && (row.flags & kWeak) == 0) {
      throw RepeatedRow(row.key, row.stamp);
    }
    ++repeats;
  };
  scan.emit_all({});
  return repeats;
}

std::optional<Descriptor> merge_segments(const View& inputs, const Layout& layout, PageStore& store,
                                         OnRepeat on_repeat, const Progress& progress) {
  SegmentSink sink(layout, store, progress);
  const int64_t repeats = merge_rows(inputs, layout, store, on_repeat, sink);
  // The inputs are about to be deleted.
  require_sound(sink.rows() + repeats + count_hidden_rows(inputs, store) == inputs.stored_rows(),
                "a merge did not meet every row");
  if (sink.rows() == 0) {
    return std::nullopt;
  }
  Descriptor merged = sink.finish();
  merged.first_write = kHighest;
  for (const View::Member& input : inputs) {
    const Descriptor& descriptor = input.descriptor();
    merged.flags |= descriptor.flags & kMayRepeat;
    merged.first_write = std::min(merged.first_write, descriptor.first_write);
    merged.last_write = std::max(merged.last_write, descriptor.last_write);
  }
  return merged;
}

Overlays tidy_overlays(Overlays overlays, const Layout& layout, PageStore& store) {
  std::erase_if(overlays, [&](const auto& overlay) {
    return !has_live_field(overlay->descriptor(), layout);
  });
  if (const std::optional<MergePlan> plan = plan_for(overlays)) {
    const std::optional<Descriptor> merged = merge_overlays(
        {overlays.begin() + static_cast<ptrdiff_t>(plan->begin), overlays.end()}, layout, store);
    overlays.resize(plan->begin);
    if (merged) {
      overlays.push_back(open_overlay(*merged));
    }
  }
  return overlays;
}

bool are_untidy(const Overlays& overlays, const Layout& layout) {
  return plan_for(overlays) || !std::ranges::all_of(overlays, [&](const auto& overlay) {
           return has_live_field(overlay->descriptor(), layout);
         });
}

}  // namespace asof
