#pragma once

#include "core/history/output.h"

namespace asof {

// Takes requests for one row each through a Lookup, a group at a time, and their rows to an Output.
class ProbeGroups {
 public:
  ProbeGroups(const View& view, PageStore& store, Output& output)
      : store_(store), output_(output), lookup_(view, store) {}

  // Answers leading requests, in order, while the output has room, and returns how many.
  // `find(lookup, probes, requests)` looks a group up. `emit(probe, request)` says whether it
  // emitted a row, and the request's place is then appended to `found`, if there is one.
  template <class Request, class Find, class Emit>
  size_t answer(std::span<const Request> requests, std::vector<size_t>* found, Find find,
                Emit emit) {
    size_t answered = 0;
    while (answered < requests.size() && output_.room() > 0) {
      store_.poll();
      const size_t count =
          std::min({requests.size() - answered, output_.room(), Lookup::kGroupSize});
      probes_.resize(std::max(probes_.size(), count));
      const std::span<Probe> probes(probes_.data(), count);
      find(lookup_, probes, requests.subspan(answered, count));
      prefetch_cells(probes);
      for (Probe& probe : probes) {
        if (output_.room() > 0) {
          if (emit(probe, requests[answered]) && found != nullptr) {
            found->push_back(answered);
          }
          ++answered;
        }
        probe.release(store_);
      }
    }
    return answered;
  }

 private:
  void prefetch_cells(std::span<const Probe> probes) const;

  PageStore& store_;
  Output& output_;
  Lookup lookup_;
  std::vector<Probe> probes_;
};

}  // namespace asof
