#pragma once

#include "core/history/output.h"
#include "core/segment/segment_writer.h"

namespace asof {

// What a second row with the same key and stamp does, unless it is weak.
enum class OnRepeat { kReplace, kThrow };

// Makes a segment of the rows that it is given.
class SegmentSink final : public RowSink {
 public:
  SegmentSink(const Layout& layout, PageStore& store, Progress progress = nullptr)
      : writer_(layout, store), progress_(std::move(progress)) {}

  void add(const Row& row) override {
    writer_.add(row);
    if (++rows_ % kRowsPerReport == 0 && progress_) {
      progress_(rows_);
    }
  }
  int64_t rows() const { return rows_; }
  Descriptor finish() { return writer_.finish(); }

 private:
  SegmentWriter writer_;
  Progress progress_;
  int64_t rows_ = 0;
};

// Gives `sink` the rows of `inputs` in order, with every column. Returns how many were repeats.
int64_t merge_rows(const View& inputs, const Layout& layout, PageStore& store, OnRepeat on_repeat,
                   RowSink& sink);

// Writes the rows of `inputs` as one segment, with their overlays folded in. Empty if they have
// none.
std::optional<Descriptor> merge_segments(const View& inputs, const Layout& layout, PageStore& store,
                                         OnRepeat on_repeat, const Progress& progress = nullptr);

// Drops and merges those of one segment's overlays that are due for it. Removes no pages.
Overlays tidy_overlays(Overlays overlays, const Layout& layout, PageStore& store);
bool are_untidy(const Overlays& overlays, const Layout& layout);

}  // namespace asof
