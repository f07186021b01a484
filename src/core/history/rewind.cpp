#include "core/history/rewind.h"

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

}  // namespace

int64_t count_hidden_rows(const View& view, PageStore& store) {
  int64_t rows = 0;
  for (const View::Member& member : view) {
    const Descriptor& stored = member.segment->descriptor();
    if (member.window.empty()) {
      rows += stored.rows;
    } else if (member.window != stored.window) {
      Cursor cursor(*member.segment, store, {{member.last_checkpoint() + 1, kHighest}, {}}, false);
      for (bool more = cursor.start({}); more; more = cursor.next_row()) {
        ++rows;
      }
    }
  }
  return rows;
}

std::optional<int64_t> find_last_checkpoint(const View& view, PageStore& store) {
  std::optional<int64_t> last;
  for (const View::Member& member : view) {
    if (member.window == member.segment->descriptor().window) {
      last = std::max(last, std::optional(member.last_checkpoint()));
    }
  }
  for (size_t rank = view.size(); rank-- > 0;) {
    const View::Member& member = view[rank];
    if (member.window.empty() || last >= member.last_checkpoint()) {
      continue;
    }
    Cursor cursor(*member.segment, store, {{last.value_or(kLowest), member.last_checkpoint()}, {}},
                  false);
    for (bool more = cursor.start({}); more && last != member.last_checkpoint();
         more = cursor.next_row()) {
      last = std::max(last, std::optional(cursor.stamp().checkpoint));
    }
    cursor.park();
  }
  return last;
}

std::optional<int64_t> find_restored_after(const View& view, PageStore& store, int64_t checkpoint) {
  constexpr size_t kBatchSize = 1024;
  int64_t last_restored = kLowest;
  for (const View::Member& member : view) {
    last_restored = std::max(last_restored, member.segment->descriptor().last_restored);
  }
  if (last_restored <= checkpoint) {
    return std::nullopt;
  }
  // A later write may have replaced the row that the descriptor speaks of.
  RestoredFinder finder;
  Scan scan(view, store, {}, finder);
  const KeyRange every_key;
  scan.start({&every_key, 1},
             {.window = {{checkpoint + 1, last_restored}, {}}, .as_of = std::nullopt});
  while (!finder.checkpoint && scan.read(kBatchSize) > 0) {
  }
  return finder.checkpoint;
}

}  // namespace asof
