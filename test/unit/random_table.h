#pragma once

#include "core/history/scan.h"
#include "core/history/sort_buffer.h"
#include "memory_store.h"
#include "profile.h"

namespace asof::test {

// Sets the node cache's limit for a while.
class CacheLimit {
 public:
  static constexpr size_t kRoomy = size_t{32} << 20;

  explicit CacheLimit(size_t bytes) { NodeCache::instance().set_limit(bytes); }
  ~CacheLimit() { NodeCache::instance().set_limit(kRoomy); }
};

struct Query {
  std::vector<KeyRange> ranges{KeyRange{}};
  Selection selection{};
  Projection projection{};
};

Descriptor write_segment(const Rows& rows, const Layout& layout, PageStore& store,
                         OnRepeat on_repeat = OnRepeat::kReplace);
// The descriptors go through their stored form.
View view_of(std::span<const Descriptor> segments, const Layout& layout);

// Random rows, both in segments and in a model, and random questions to ask of them.
struct RandomTable {
  explicit RandomTable(const Profile& wanted);

  // These favour what the rows have, and what lies next to it.
  Bytes any_key();
  Stamp any_stamp();
  Window any_window();
  Projection any_projection();
  Query any_query(bool exact, bool as_of);
  // Draws how many pages may stay pinned, and how many nodes loaded.
  void vary_limits();

  Query everything() const;
  // Reads in batches of random sizes.
  Rows read(const View& from, const Query& query);
  testing::AssertionResult answers(const View& from, const Query& query);
  // These are about `view`.
  void expect_exact_summaries();
  void expect_merge_to_change_nothing();

  const Profile profile;
  const Layout layout;
  const CacheLimit cache_limit{CacheLimit::kRoomy};
  Random random;
  MemoryStore store;
  Model model;
  std::vector<std::string> keys;  // the first is the hot one, and the later ones have no rows
  std::vector<Rows> writes;       // a segment was made of each
  std::vector<Descriptor> segments;
  View view;

 private:
  OwnedRow make_row(size_t number, const Layout& columns);
  std::vector<KeyRange> any_ranges(bool exact);
};

// Runs a test once for each profile.
class TableTest : public testing::TestWithParam<Profile> {
 protected:
  RandomTable table{GetParam()};
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define ASOF_TABLE_SUITE(suite)                                                             \
  class suite : public TableTest {};                                                        \
  INSTANTIATE_TEST_SUITE_P(, suite,                                                         \
                           testing::ValuesIn(all_profiles().begin(), all_profiles().end()), \
                           testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace asof::test
