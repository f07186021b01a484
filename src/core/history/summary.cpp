#include "core/history/summary.h"

#include "core/history/scan.h"

namespace asof {
namespace {

struct RestoredFinder final : RowSink {
  void add(const Row& row) override {
    if ((row.flags & kRestored) != 0) {
      checkpoint = row.stamp.checkpoint;
    }
  }

  std::optional<int64_t> checkpoint;
};

constexpr int kRowsBetweenNarrowings = 256;

// Widens `found` to the member's rows, reading only those that lie beyond it at one end.
void extend(Interval& found, bool upward, const View::Member& member, PageStore& store) {
  const Interval bounds = member.window.checkpoints;
  // Each row that is found narrows the window, until the blocks' bounds rule nearly all out.
  std::string key;
  while (!bounds.empty() &&
         (found.empty() || (upward ? found.max < bounds.max : found.min > bounds.min))) {
    const Interval beyond = found.empty() ? Interval{}
                            : upward      ? Interval{found.max + 1, kHighest}
                                          : Interval{kLowest, found.min - 1};
    Cursor cursor = member.cursor(store, {beyond, {}});
    if (!cursor.start({key, std::nullopt})) {
      return;
    }
    for (int rows = 0; rows < kRowsBetweenNarrowings; ++rows) {
      found.include(cursor.stamp().checkpoint);
      if (!cursor.next_row()) {
        return;
      }
    }
    key = cursor.key();
    cursor.park();
  }
}

}  // namespace

int64_t count_hidden_rows(const View& view, PageStore& store) {
  int64_t rows = 0;
  for (const View::Member& member : view) {
    if (member.window.empty()) {
      rows += member.descriptor().rows;
      continue;
    }
    if (member.overlays && member.overlays->deletions() > 0) {
      member.overlays->for_each_stripe(store, [&](int64_t /*first*/, const Stripe& stripe) {
        stripe.deleted().for_each([&](uint32_t /*offset*/) { ++rows; });
      });
    }
    if (member.window != member.descriptor().window) {
      Cursor cursor(*member.segment, member.overlays.get(), store,
                    {{member.last_checkpoint() + 1, kHighest}, {}}, false);
      for (bool more = cursor.start({}); more; more = cursor.next_row()) {
        ++rows;
      }
    }
  }
  return rows;
}

Interval find_checkpoints(const View& view, PageStore& store) {
  Interval found = Interval::none();
  for (const View::Member& member : view) {
    if (!member.has_lost_rows()) {
      found.include(member.window.checkpoints);
    }
  }
  for (size_t rank = 0; rank < view.size(); ++rank) {
    extend(found, false, view[rank], store);
    extend(found, true, view[view.size() - 1 - rank], store);
  }
  return found;
}

std::optional<int64_t> last_restored(const View& view) {
  std::optional<int64_t> last;
  for (const View::Member& member : view) {
    last = std::max(last, member.last_restored());
  }
  return last;
}

std::optional<int64_t> find_restored_after(const View& view, PageStore& store, int64_t checkpoint) {
  constexpr size_t kBatchSize = 1024;
  const int64_t last = last_restored(view).value_or(kLowest);
  if (last <= checkpoint) {
    return std::nullopt;
  }
  // A later write may have replaced the row that the descriptor speaks of.
  RestoredFinder finder;
  Scan scan(view, store, {}, finder);
  const KeyRange every_key;
  scan.start({&every_key, 1}, {.window = {{checkpoint + 1, last}, {}}, .as_of = std::nullopt});
  while (!finder.checkpoint && scan.read(kBatchSize) > 0) {
  }
  return finder.checkpoint;
}

}  // namespace asof
