// Finds the first of each key's rows in some order: ORDER BY … LIMIT 1, for many keys together.
#pragma once

#include "core/history/key_scan.h"
#include "core/history/probe_groups.h"

namespace asof {

struct FirstRowRequest {
  Bytes key;
  Window window;
};

class FirstRows {
 public:
  FirstRows(const View& view, PageStore& store, Output& output)
      : output_(output), groups_(view, store, output), scan_(view, store, output) {}

  // Works as Floors::emit() does. `order` is kFloor for the last row in stored order and kCeiling
  // for the first, where the windows must not bound versions; or kLastVersion.
  size_t emit(std::span<const FirstRowRequest> requests, Seek order, std::vector<size_t>* found);

 private:
  Output& output_;
  ProbeGroups groups_;
  KeyScan scan_;
};

}  // namespace asof
