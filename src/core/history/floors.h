#pragma once

#include "core/history/output.h"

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
      : view_(view), store_(store), output_(output), lookup_(view, store) {}

  // Emits the rows of leading requests, in order, while the output has room.
  // Returns how many requests it has answered. Appends the place of each that had a row to `found`.
  size_t emit(std::span<const FloorRequest> requests, const Test& test,
              std::vector<size_t>* found = nullptr);

 private:
  void find(std::span<Probe> probes, std::span<const FloorRequest> requests);
  void prefetch_cells(std::span<const Probe> probes) const;

  const View& view_;
  PageStore& store_;
  Output& output_;
  Lookup lookup_;
  std::vector<Probe> probes_;
};

}  // namespace asof
