#pragma once

#include <bit>

#include "core/commits/commit_graph.h"

namespace asof {

// Follows first parents from `tip` while `step`, given a commit's id, returns its first parent.
// Finds a cycle in constant memory, by comparing with the commit met at the last power of two.
template <class Step>
void follow_first_parents(Bytes tip, Step step) {
  std::string id(tip);
  std::string milestone = id;
  for (uint64_t steps = 1;; ++steps) {
    const std::optional<Bytes> parent = step(Bytes(id));
    if (!parent) {
      return;
    }
    id = *parent;
    if (id == milestone) {
      throw CommitCycle(id);
    }
    if (std::has_single_bit(steps)) {
      milestone = id;
    }
  }
}

}  // namespace asof
