#include "core/commits/commit_graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/commits/first_parents.h"
#include "random.h"

namespace asof::test {
namespace {

struct CommitModel {
  std::set<std::string> ancestors(const std::string& id) const {
    std::set<std::string> found;
    for (std::vector<std::string> pending = {id}; !pending.empty();) {
      const std::string next = pending.back();
      pending.pop_back();
      if (found.insert(next).second && parents.contains(next)) {
        std::ranges::copy(parents.at(next), std::back_inserter(pending));
      }
    }
    return found;
  }

  std::vector<std::string> merge_bases(const std::string& a, const std::string& b) const {
    std::vector<std::string> common;
    std::ranges::set_intersection(ancestors(a), ancestors(b), std::back_inserter(common));
    std::vector<std::string> best = common;
    for (const std::string& id : common) {
      const std::set<std::string> below = ancestors(id);
      std::erase_if(best, [&](const auto& other) { return other != id && below.contains(other); });
    }
    return best;
  }

  CommitGraph::ReadParents reader() {
    return [this](Bytes id, std::vector<Bytes>& into) {
      ++reads;
      const auto found = parents.find(std::string(id));
      if (found != parents.end()) {
        into.assign(found->second.begin(), found->second.end());
      }
      return found != parents.end();
    };
  }

  std::map<std::string, std::vector<std::string>> parents;
  size_t reads = 0;
};

TEST(CommitGraphTest, AgreesWithSetsWhileCommitsArriveInAnyOrder) {
  constexpr size_t kCommits = 40;
  Random random;
  size_t criss_crosses = 0;
  for (int round = 0; round < 25; ++round) {
    CommitModel model;
    CommitGraph graph;
    for (size_t step = 0; step < 4 * kCommits; ++step) {
      const size_t number = random.below(kCommits);
      std::vector<std::string> parents(number == 0 ? 0 : random.one_of({0, 1, 1, 2, 2, 2, 5}));
      for (std::string& parent : parents) {
        parent = std::to_string(number - 1 - random.below(std::min<size_t>(number, 8)));
      }
      const auto& [id, kept] = *model.parents.emplace(std::to_string(number), parents).first;
      graph.look_for_missing(model.reader());
      if (random.one_in(4)) {
        graph.add(id, std::vector<Bytes>(kept.begin(), kept.end()));
      }
      const std::string a = std::to_string(random.below(kCommits));
      const std::string b = std::to_string(random.below(kCommits));
      const std::vector<std::string> expected = model.merge_bases(a, b);
      const size_t nearby = random.one_of({0, 3, 10, 100});
      ASSERT_EQ(graph.merge_bases(a, b, model.reader(), never_cancel, nearby), expected)
          << a << " " << b;
      criss_crosses += expected.size() > 1;
    }
  }
  EXPECT_GT(criss_crosses, 50U);
}

TEST(CommitGraphTest, ReadsEachCommitOfALongLineOnceAndCanBeCancelled) {
  constexpr size_t kCommits = 70'000;
  CommitModel model;
  model.parents["0"] = {};
  for (size_t i = 1; i <= kCommits; ++i) {
    model.parents[std::to_string(i)] = {std::to_string(i - 1)};
  }
  CommitGraph graph;
  for (const size_t tip : {kCommits - 1, kCommits}) {
    EXPECT_EQ(graph.merge_bases(std::to_string(tip), "5", model.reader(), never_cancel),
              std::vector<std::string>{"5"});
    EXPECT_EQ(model.reads, tip + 1);
  }
  EXPECT_THROW(graph.merge_bases("70000", "5", model.reader(), [] { throw std::bad_alloc(); }),
               std::bad_alloc);
}

TEST(CommitGraphTest, NearbyCommitsAreSettledExactlyWithoutTheirHistory) {
  constexpr size_t kCommits = 300;
  Random random;
  size_t short_criss_crosses = 0;
  for (int round = 0; round < 20; ++round) {
    CommitModel model;
    model.parents["0"] = {};
    for (size_t number = 1; number < kCommits; ++number) {
      std::vector<std::string>& parents = model.parents[std::to_string(number)];
      parents.resize(random.one_of({1, 1, 2, 2, 3}));
      for (std::string& parent : parents) {
        const size_t reach = std::min<size_t>(number, random.one_in(20) ? 40 : 6);
        parent = std::to_string(number - 1 - random.below(reach));
      }
    }
    for (size_t distance = 0; distance < 8; ++distance) {
      const size_t number = kCommits - 1 - random.below(50);
      const std::string a = std::to_string(number);
      const std::string b = std::to_string(number - distance);
      const std::vector<std::string> expected = model.merge_bases(a, b);
      model.reads = 0;
      ASSERT_EQ(CommitGraph().merge_bases(a, b, model.reader(), never_cancel, kCommits), expected);
      short_criss_crosses += expected.size() > 1 && model.reads < model.ancestors(a).size() / 2;
    }
  }
  EXPECT_GT(short_criss_crosses, 0U);
}

TEST(CommitGraphTest, ACommonAncestorFarBehindAnotherIsNoBase) {
  CommitModel model{{{"a", {"0", "100"}}, {"b", {"0", "100"}}, {"0", {}}}};
  for (int i = 1; i <= 100; ++i) {
    model.parents[std::to_string(i)] = {std::to_string(i - 1)};
  }
  EXPECT_EQ(CommitGraph().merge_bases("a", "b", model.reader(), never_cancel, 1000),
            std::vector<std::string>{"100"});
}

TEST(CommitGraphTest, ANearbySearchReportsTheCyclesThatItMeets) {
  CommitModel model{{{"a", {"b"}}, {"b", {"c"}}, {"c", {"a"}}}};
  EXPECT_THROW(CommitGraph().merge_bases("a", "b", model.reader(), never_cancel, 1000),
               CommitCycle);
}

TEST(CommitGraphTest, FindsACycleThatALateCommitCloses) {
  CommitModel model{{{"tip", {"root", "a"}}, {"root", {}}, {"a", {"b"}}}};
  CommitGraph graph;
  EXPECT_EQ(graph.merge_bases("tip", "a", model.reader(), never_cancel).size(), 1U);
  model.parents["b"] = {"a"};
  graph.look_for_missing(model.reader());
  EXPECT_THROW(graph.merge_bases("tip", "root", model.reader(), never_cancel), CommitCycle);
}

TEST(CommitGraphTest, FirstParentsFindCyclesOfAnyLengthAtAnyDepth) {
  for (size_t depth = 0; depth < 20; ++depth) {
    for (size_t length = 1; length < 20; ++length) {
      std::string parent;
      const auto step = [&](Bytes id) {
        parent.assign(id.size() + 1 == depth + length ? depth : id.size() + 1, 'x');
        return std::optional<Bytes>(parent);
      };
      EXPECT_THROW(follow_first_parents("", step), CommitCycle);
    }
  }
}

}  // namespace
}  // namespace asof::test
