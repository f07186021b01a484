// The ancestry of the commits that have been asked about, loaded on demand and kept for later.
//
// A commit that has been reached gets a generation: its place in an order in which parents come
// before children. Parents are listed by generation too, so a walk is one sweep down an array.
#pragma once

#include <optional>
#include <span>

#include "core/base/arena.h"
#include "core/base/poll.h"

namespace asof {

class CommitCycle : public std::exception {
 public:
  explicit CommitCycle(Bytes id) : id_(id) {}
  const char* what() const noexcept override { return "a commit is its own ancestor"; }
  const std::string& id() const { return id_; }

 private:
  std::string id_;
};

// After any exception the graph must be thrown away. So must one that holds a forgotten commit.
class CommitGraph {
 public:
  // False if the commit is not indexed. The parents last until the next call. It may add() others.
  using ReadParents = std::function<bool(Bytes id, std::vector<Bytes>& parents)>;

  // The best common ancestors, sorted. A commit that is not indexed has no known ancestor but
  // itself. A cycle among either commit's ancestors throws CommitCycle.
  //
  // Before it loads whole ancestries, it tries to settle the answer from at most `nearby` of the
  // nearest commits. If that works, a cycle further back goes unnoticed.
  std::vector<std::string> merge_bases(Bytes a, Bytes b, const ReadParents& read, const Poll& poll,
                                       size_t nearby = 0);

  // Asks again for the parents that were not indexed when they were reached. Due before all else
  // whenever commits may have been recorded.
  void look_for_missing(const ReadParents& read);
  // Loads a commit before it is asked for.
  void add(Bytes id, std::span<const Bytes> parents);

  size_t memory() const;

 private:
  class NearbySearch;

  using NodeId = uint32_t;
  using Generation = uint32_t;

  static constexpr uint32_t kNone = UINT32_MAX;
  static constexpr uint32_t kMissing = kNone - 1;  // as `links`
  static constexpr uint32_t kOnPath = kNone - 1;   // as `generation`
  static constexpr uint32_t kStepsBetweenPolls = 1 << 16;

  enum Mark : uint8_t {
    kFromA = 1,
    kFromB = 2,
    kFromBoth = kFromA | kFromB,
    kBelowBase = 4,  // an ancestor of a common ancestor
  };

  struct Node {
    const char* id;          // after its size
    uint32_t links = kNone;  // where its count of parents, and then they, are in links_
    Generation generation = kNone;
  };

  Bytes id_of(NodeId node) const;
  NodeId& slot_for(Bytes id);
  NodeId intern(Bytes id);
  std::span<const NodeId> parents_of(NodeId node) const;
  void load(NodeId node, const ReadParents& read);
  std::optional<NodeId> find(Bytes id, const ReadParents& read);
  void reach(NodeId start, const ReadParents& read, const Poll& poll);
  void give_generation(NodeId node);
  void forget_generations();
  std::vector<NodeId> sweep(Generation a, Generation b, const Poll& poll);
  std::optional<std::vector<NodeId>> search_nearby(NodeId a, NodeId b, size_t most_opened,
                                                   const ReadParents& read, const Poll& poll);
  std::vector<std::string> sorted_ids(const std::vector<NodeId>& nodes) const;

  Arena ids_;
  std::vector<Node> nodes_;
  std::vector<NodeId> slots_ = std::vector<NodeId>(16, kNone);  // a hash table, by id
  std::vector<NodeId> links_;
  std::vector<NodeId> missing_;
  std::vector<Bytes> read_parents_;
  std::vector<uint32_t> places_;  // by node, for a NearbySearch; kNone between searches

  // By generation.
  std::vector<NodeId> order_;
  std::vector<uint32_t> parents_start_ = {0};
  std::vector<Generation> parents_;
  std::vector<uint8_t> marks_;  // 0 between sweeps
};

}  // namespace asof
