// Reads each key's row as of a checkpoint, for a range of keys, in no particular order.
#pragma once

#include "core/history/output.h"
#include "core/history/selection.h"
#include "core/history/state_chunks.h"

namespace asof {

class StateScan {
 public:
  // It looks at no row after the checkpoint, so it finds no restored row there, and has to look
  // `valid` up.
  static bool serves(const View& view, const Selection& selection, const Output& output);

  StateScan(const View& view, PageStore& store, Output& output, const KeyRange& range,
            const Selection& selection)
      : view_(view),
        store_(store),
        output_(output),
        window_(selection.window),
        chunks_(view, store, range, {window_.checkpoints.min, selection.as_of.value_or(kHighest)}) {
  }

  // Emits rows while the output has room. Returns false once there are no more.
  bool emit();

 private:
  struct Place {
    uint32_t rank;
    int64_t row;
  };

  bool take_chunk();
  void emit_from_one_block();

  const View& view_;
  PageStore& store_;
  Output& output_;
  const Window window_;
  StateChunks chunks_;
  std::vector<Place> live_;
  size_t emitted_ = 0;
  HeldBlock block_;
};

}  // namespace asof
