#include "core/history/repeats.h"

#include <algorithm>

#include "core/history/range_scan.h"
#include "core/history/summary.h"

namespace asof {
namespace {

struct NoSink final : RowSink {
  void add(const Row& /*row*/) override {}
};

}  // namespace

std::vector<Interval> where_rows_may_repeat(const View& view) {
  std::vector<Interval> shared;
  for (size_t later = 1; later < view.size(); ++later) {
    Interval all = Interval::none();
    for (size_t earlier = 0; earlier < later; ++earlier) {
      const uint32_t flags = view[earlier].descriptor().flags | view[later].descriptor().flags;
      const Window both = view[earlier].window.intersection(view[later].window);
      if ((flags & kMayRepeat) != 0 && !both.empty()) {
        all.include(both.checkpoints);
      }
    }
    if (!all.empty()) {
      shared.push_back(all);
    }
  }
  std::ranges::sort(shared, {}, &Interval::min);
  std::vector<Interval> disjoint;
  for (const Interval interval : shared) {
    if (!disjoint.empty() && disjoint.back().overlaps(interval)) {
      disjoint.back().include(interval);
    } else {
      disjoint.push_back(interval);
    }
  }
  return disjoint;
}

std::optional<RepeatedRow> find_repeat(Segment& added, const View& others, PageStore& store) {
  Window shared = Window::none();
  for (const View::Member& other : others) {
    if (const Window both = other.window.intersection(added.descriptor().window); !both.empty()) {
      shared.include(both);
    }
  }
  if (shared.empty()) {
    return std::nullopt;
  }

  Lookup lookup(others, store);
  std::vector<Probe> probes(std::min<size_t>(Lookup::kGroupSize, added.descriptor().rows));
  Arena keys;
  std::optional<RepeatedRow> repeat;
  Cursor cursor(added, nullptr, store, shared, false);
  for (bool more = cursor.start({}); more && !repeat; keys.reset()) {
    size_t count = 0;
    for (; more && count < probes.size(); more = cursor.next_row(), ++count) {
      probes[count].key = keys.copy(cursor.key());
      probes[count].bound = cursor.stamp();
    }
    lookup.find({probes.data(), count}, Seek::kExact);
    for (Probe& probe : std::span(probes).first(count)) {
      if (probe.member != nullptr && !repeat) {
        repeat.emplace(probe.key, probe.stamp);
      }
      probe.release(store);
    }
  }
  cursor.park();
  return repeat;
}

int64_t count_rows(const View& view, PageStore& store) {
  int64_t rows = view.stored_rows() - count_hidden_rows(view, store);
  NoSink sink;
  Output output(view, store, {}, sink);
  RangeScan scan(view, store, output);
  scan.on_repeat = [&](const Row& /*row*/) { --rows; };
  for (const Interval checkpoints : where_rows_may_repeat(view)) {
    scan.emit_all({checkpoints, {}});
  }
  return rows;
}

}  // namespace asof
