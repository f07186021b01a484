#include "core/commits/commit_graph.h"

#include <algorithm>

namespace asof {
namespace {

// Spare capacity is never touched, and so takes no memory.
template <class T>
size_t memory_of(const std::vector<T>& items) {
  return items.size() * sizeof(T);
}

}  // namespace

Bytes CommitGraph::id_of(NodeId node) const {
  const char* id = nodes_[node].id;
  return {id + sizeof(uint32_t), asof::load<uint32_t>(id)};
}

CommitGraph::NodeId& CommitGraph::slot_for(Bytes id) {
  const size_t mask = slots_.size() - 1;
  size_t slot = hash_bytes(id) & mask;
  while (slots_[slot] != kNone && id_of(slots_[slot]) != id) {
    slot = (slot + 1) & mask;
  }
  return slots_[slot];
}

CommitGraph::NodeId CommitGraph::intern(Bytes id) {
  NodeId& slot = slot_for(id);
  if (slot != kNone) {
    return slot;
  }
  char* copy = ids_.allocate(sizeof(uint32_t) + id.size());
  store(copy, static_cast<uint32_t>(id.size()));
  id.copy(copy + sizeof(uint32_t), id.size());
  const auto added = static_cast<NodeId>(nodes_.size());
  nodes_.push_back({copy});
  slot = added;
  if (nodes_.size() > slots_.size() / 2) {
    slots_.assign(2 * slots_.size(), kNone);
    for (NodeId node = 0; node <= added; ++node) {
      slot_for(id_of(node)) = node;
    }
  }
  return added;
}

std::span<const CommitGraph::NodeId> CommitGraph::parents_of(NodeId node) const {
  const uint32_t links = nodes_[node].links;
  return links >= kMissing ? std::span<const NodeId>()
                           : std::span(links_).subspan(links + 1, links_[links]);
}

void CommitGraph::add(Bytes id, std::span<const Bytes> parents) {
  // Every node is a commit with a count in links_, or a parent listed there.
  if (links_.size() + parents.size() + 1 >= kMissing) {
    throw Error(Error::Kind::kLimit, "a commit graph has over 4 billion commits and parents");
  }
  const NodeId node = intern(id);
  if (nodes_[node].links < kMissing) {
    return;
  }
  if (nodes_[node].generation < kOnPath && !parents.empty()) {
    forget_generations();  // it was numbered as a root
  }
  nodes_[node].links = static_cast<uint32_t>(links_.size());
  links_.push_back(static_cast<uint32_t>(parents.size()));
  for (const Bytes parent : parents) {
    links_.push_back(intern(parent));
  }
}

void CommitGraph::look_for_missing(const ReadParents& read) {
  std::erase_if(missing_, [&](NodeId node) {
    if (nodes_[node].links == kMissing && read(id_of(node), read_parents_)) {
      add(id_of(node), read_parents_);
    }
    return nodes_[node].links != kMissing;
  });
}

void CommitGraph::load(NodeId node, const ReadParents& read) {
  if (nodes_[node].links != kNone) {
    return;
  }
  if (read(id_of(node), read_parents_)) {
    add(id_of(node), read_parents_);
  } else {
    nodes_[node].links = kMissing;
    missing_.push_back(node);
  }
}

void CommitGraph::give_generation(NodeId node) {
  for (const NodeId parent : parents_of(node)) {
    parents_.push_back(nodes_[parent].generation);
  }
  parents_start_.push_back(static_cast<uint32_t>(parents_.size()));
  nodes_[node].generation = static_cast<Generation>(order_.size());
  order_.push_back(node);
}

void CommitGraph::forget_generations() {
  for (const NodeId node : order_) {
    nodes_[node].generation = kNone;
  }
  order_.clear();
  parents_.clear();
  parents_start_.resize(1);
}

// An id that is neither indexed nor a known parent is not kept, or anyone could fill the graph by
// asking.
std::optional<CommitGraph::NodeId> CommitGraph::find(Bytes id, const ReadParents& read) {
  if (slot_for(id) == kNone) {
    if (!read(id, read_parents_)) {
      return std::nullopt;
    }
    add(id, read_parents_);
  }
  return slot_for(id);
}

// Gives generations to the commit and its ancestors.
void CommitGraph::reach(NodeId start, const ReadParents& read, const Poll& poll) {
  struct Step {
    NodeId node;
    uint32_t parents_done;
  };
  std::vector<Step> path;
  const auto enter = [&](NodeId node) {
    if (nodes_[node].generation == kOnPath) {
      throw CommitCycle(id_of(node));
    }
    if (nodes_[node].generation == kNone) {
      load(node, read);
      nodes_[node].generation = kOnPath;
      path.push_back({node, 0});
    }
  };
  enter(start);
  for (uint32_t steps = 1; !path.empty(); ++steps) {
    if (steps % kStepsBetweenPolls == 0) {
      poll();
    }
    Step& step = path.back();
    if (const auto parents = parents_of(step.node); step.parents_done < parents.size()) {
      enter(parents[step.parents_done++]);
    } else {
      give_generation(step.node);
      path.pop_back();
    }
  }
}

// Each commit is met after all its children, so its marks are final by then, and a common ancestor
// that is below no other is a best one.
std::vector<CommitGraph::NodeId> CommitGraph::sweep(Generation a, Generation b, const Poll& poll) {
  marks_.resize(order_.size());
  uint8_t* const marks = marks_.data();
  const uint32_t* const start = parents_start_.data();
  const Generation* const parents = parents_.data();
  marks[a] |= kFromA;
  marks[b] |= kFromB;
  // Below either of the first two, all that one side reaches is below a base.
  Generation lowest_from_a = a;
  Generation lowest_from_b = b;
  Generation lowest = std::min(a, b);
  std::vector<NodeId> bases;
  const Generation highest = std::max(a, b);
  for (Generation at = highest + 1; at-- > std::max(lowest_from_a, lowest_from_b);) {
    if (at % kStepsBetweenPolls == 0) {
      poll();
    }
    uint8_t mark = marks[at];
    if (mark == 0) {
      continue;
    }
    if (mark == kFromBoth) {
      bases.push_back(order_[at]);
      mark |= kBelowBase;
    }
    Generation lowest_parent = at;
    for (uint32_t i = start[at], end = start[at + 1]; i < end; ++i) {
      marks[parents[i]] |= mark;
      lowest_parent = std::min(lowest_parent, parents[i]);
    }
    lowest = std::min(lowest, lowest_parent);
    lowest_from_a = mark == kFromA ? std::min(lowest_from_a, lowest_parent) : lowest_from_a;
    lowest_from_b = mark == kFromB ? std::min(lowest_from_b, lowest_parent) : lowest_from_b;
  }
  std::fill(marks + lowest, marks + highest + 1, 0);
  return bases;
}

std::vector<std::string> CommitGraph::sorted_ids(const std::vector<NodeId>& nodes) const {
  std::vector<std::string> ids;
  ids.reserve(nodes.size());
  for (const NodeId node : nodes) {
    ids.emplace_back(id_of(node));
  }
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::string> CommitGraph::merge_bases(Bytes a, Bytes b, const ReadParents& read,
                                                  const Poll& poll, size_t nearby) {
  const std::optional<NodeId> first = find(a, read);
  const std::optional<NodeId> second = find(b, read);
  if (first && second &&
      (nodes_[*first].generation == kNone || nodes_[*second].generation == kNone)) {
    if (const auto bases = search_nearby(*first, *second, nearby, read, poll)) {
      return sorted_ids(*bases);
    }
  }
  for (const std::optional<NodeId>& node : {first, second}) {
    if (node) {
      reach(*node, read, poll);
    }
  }
  if (a == b) {
    return {std::string(a)};
  }
  // One that was not found may have turned out to be a missing ancestor of the other.
  const auto generation_of = [&](Bytes id) {
    return slot_for(id) == kNone ? kNone : nodes_[slot_for(id)].generation;
  };
  if (generation_of(a) == kNone || generation_of(b) == kNone) {
    return {};
  }
  return sorted_ids(sweep(generation_of(a), generation_of(b), poll));
}

size_t CommitGraph::memory() const {
  return ids_.used() + memory_of(nodes_) + memory_of(slots_) + memory_of(links_) +
         memory_of(missing_) + memory_of(order_) + memory_of(parents_start_) + memory_of(parents_) +
         memory_of(marks_) + memory_of(places_);
}

}  // namespace asof
