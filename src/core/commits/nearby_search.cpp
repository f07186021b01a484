// Merge bases from the commits near the two that are asked about, with no generations.
//
// The search opens commits breadth first, twice as many in each round. The commits that it has met
// but not opened are its rim, and all the history that it has not seen lies behind the rim.
#include <algorithm>

#include "core/commits/commit_graph.h"

namespace asof {

class CommitGraph::NearbySearch {
 public:
  NearbySearch(CommitGraph& graph, const ReadParents& read, const Poll& poll)
      : graph_(graph), read_(read), poll_(poll) {}
  NearbySearch(const NearbySearch&) = delete;
  NearbySearch& operator=(const NearbySearch&) = delete;
  ~NearbySearch() {
    for (const NodeId node : met_) {
      graph_.places_[node] = kNone;
    }
  }

  std::optional<std::vector<NodeId>> run(NodeId a, NodeId b, size_t most_opened) {
    const Place first = meet(a);
    const Place second = meet(b);
    for (size_t goal = kFirstRound; opened_ < most_opened; goal *= 2) {
      open(std::min(goal, most_opened));
      if (!paint(first, second)) {
        break;
      }
      std::vector<NodeId> bases;
      for (Place place = 0; place < met_.size(); ++place) {
        if (marks_[place] == kFromBoth) {
          bases.push_back(met_[place]);
        }
      }
      if (marks_[first] == kFromBoth || marks_[second] == kFromBoth || are_certain(bases)) {
        return bases;
      }
    }
    return std::nullopt;
  }

 private:
  using Place = uint32_t;  // in met_

  static constexpr size_t kFirstRound = 4;

  Place meet(NodeId node) {
    if (node >= graph_.places_.size()) {
      graph_.places_.resize(node + 1, kNone);
    }
    if (graph_.places_[node] == kNone) {
      met_.push_back(node);
      graph_.places_[node] = static_cast<Place>(met_.size() - 1);
    }
    return graph_.places_[node];
  }

  void open(size_t goal) {
    for (; opened_ < std::min(goal, met_.size()); ++opened_) {
      graph_.load(met_[opened_], read_);
      for (const NodeId parent : graph_.parents_of(met_[opened_])) {
        meet(parent);
      }
    }
  }

  template <class Visit>
  void for_each_parent(Place place, Visit visit) {
    if (++steps_ % kStepsBetweenPolls == 0) {
      poll_();
    }
    if (place < opened_) {
      for (const NodeId parent : graph_.parents_of(met_[place])) {
        visit(graph_.places_[parent]);
      }
    }
  }

  // Hands each commit's marks down once it has all its children's. False if a cycle is in the way.
  bool paint(Place first, Place second) {
    std::vector<uint32_t> children(met_.size());
    for (Place place = 0; place < opened_; ++place) {
      for_each_parent(place, [&](Place parent) { ++children[parent]; });
    }
    marks_.assign(met_.size(), 0);
    marks_[first] |= kFromA;
    marks_[second] |= kFromB;
    std::vector<Place> ready;
    for (Place start = first; start <= second; ++start) {
      if (children[start] == 0) {
        ready.push_back(start);
      }
    }
    size_t painted = 0;
    for (; !ready.empty(); ++painted) {
      const Place place = ready.back();
      ready.pop_back();
      const uint8_t mark = marks_[place] == kFromBoth ? kFromBoth | kBelowBase : marks_[place];
      for_each_parent(place, [&](Place parent) {
        marks_[parent] |= mark;
        if (--children[parent] == 0) {
          ready.push_back(parent);
        }
      });
    }
    return painted == met_.size();
  }

  // If every base reaches the whole rim, then what is unseen is below them all. So it holds no
  // further base, and no path from one base to another.
  bool are_certain(const std::vector<NodeId>& bases) {
    return opened_ == met_.size() ||
           (!bases.empty() &&
            std::ranges::all_of(bases, std::bind_front(&NearbySearch::reaches_whole_rim, this)));
  }

  bool reaches_whole_rim(NodeId base) {
    std::vector<bool> reached(met_.size());
    std::vector<Place> pending = {graph_.places_[base]};
    size_t on_rim = 0;
    while (!pending.empty()) {
      const Place place = pending.back();
      pending.pop_back();
      on_rim += place >= opened_;
      for_each_parent(place, [&](Place parent) {
        if (!reached[parent]) {
          reached[parent] = true;
          pending.push_back(parent);
        }
      });
    }
    return on_rim == met_.size() - opened_;
  }

  CommitGraph& graph_;
  const ReadParents& read_;
  const Poll& poll_;
  std::vector<NodeId> met_;  // the opened ones first
  size_t opened_ = 0;
  std::vector<uint8_t> marks_;  // by place
  uint32_t steps_ = 0;
};

std::optional<std::vector<CommitGraph::NodeId>> CommitGraph::search_nearby(NodeId a, NodeId b,
                                                                           size_t most_opened,
                                                                           const ReadParents& read,
                                                                           const Poll& poll) {
  return NearbySearch(*this, read, poll).run(a, b, most_opened);
}

}  // namespace asof
