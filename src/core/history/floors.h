#pragma once

#include "core/history/probe_groups.h"

namespace asof {

struct FloorRequest {
  Bytes key;
  int64_t checkpoint;
};

// Finds each key's last row at or before a checkpoint or, failing that, its first if it is
// restored.
class Floors {
 public:
  // Which of the rows found go out.
  struct Test {
    bool with_tombstones;
    Window window;
  };

  Floors(const View& view, PageStore& store, Output& output)
      : view_(view), output_(output), groups_(view, store, output) {}

  // Emits the rows of leading requests, in order, while the output has room.
  // Returns how many requests it has answered. Appends the place of each that had a row to `found`.
  size_t emit(std::span<const FloorRequest> requests, const Test& test,
              std::vector<size_t>* found = nullptr);

 private:
  const View& view_;
  Output& output_;
  ProbeGroups groups_;
};

}  // namespace asof
