#include "core/history/merge.h"

#include "core/history/range_scan.h"
#include "core/history/repeats.h"
#include "core/history/rewind.h"
#include "core/segment/segment_writer.h"

namespace asof {
namespace {

struct WritingSink final : RowSink {
  WritingSink(const Layout& layout, PageStore& store) : writer(layout, store) {}
  void add(const Row& row) override { writer.add(row); }

  SegmentWriter writer;
};

}  // namespace

Descriptor merge_segments(const View& inputs, const Layout& layout, PageStore& from, PageStore& to,
                          OnRepeat on_repeat) {
  WritingSink sink(layout, to);
  Output output(inputs, from, Projection::all_columns(layout), sink);
  RangeScan scan(inputs, from, output);
  int64_t repeats = 0;
  scan.on_repeat = [&](Bytes key, Stamp stamp, uint8_t flags) {
    if (on_repeat == OnRepeat::kThrow && (flags & kWeak) == 0) {
      throw RepeatedRow(key, stamp);
    }
    ++repeats;
  };
  scan.start({}, {});
  do {
    output.begin_batch(SIZE_MAX);
  } while (scan.emit());

  Descriptor merged = sink.writer.finish();
  // The inputs are about to be deleted.
  require_sound(merged.rows + repeats + count_hidden_rows(inputs, from) == inputs.stored_rows(),
                "a merge did not meet every row");
  merged.first_write = kHighest;
  for (const View::Member& input : inputs) {
    const Descriptor& descriptor = input.segment->descriptor();
    merged.flags |= descriptor.flags & kMayRepeat;
    merged.first_write = std::min(merged.first_write, descriptor.first_write);
    merged.last_write = std::max(merged.last_write, descriptor.last_write);
  }
  return merged;
}

}  // namespace asof
