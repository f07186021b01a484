#include "core/index/index_search.h"
#include "errors.h"
#include "random_changes.h"

namespace asof::test {
namespace {

ASOF_TABLE_SUITE(Indexes);

// Sorts rows into a few groups by their first two cells. The groups' values are too long for an
// index to tell some of them apart.
class GroupIndex final : public SecondaryIndex {
 public:
  static constexpr size_t kGroups = 12;

  explicit GroupIndex(const Layout& layout)
      : SecondaryIndex(77, layout, first_columns(layout)), layout_(layout) {}

  static std::string value_of_group(size_t group) {
    return std::string(group / 3 * (kMaxIndexedSize / 3 + 1), 'a') + static_cast<char>('b' + group);
  }

  bool append_value(Bytes key, std::span<const Cell> cells, std::string& value) const override {
    uint64_t hash = cells.empty() ? hash_bytes(key) : 0;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].is_null()) {
        return false;
      }
      const int64_t integer = cells[i].integer();
      hash = hash_bytes(
          layout_.columns[i].kind == ColumnKind::kBytes ? cells[i].bytes() : bytes_of(integer),
          hash);
    }
    // Half of the rows are in one group, so that a key's neighbouring rows often agree.
    value += value_of_group(hash % 2 == 0 ? 0 : hash / 2 % kGroups);
    return true;
  }

  bool selects(const OwnedRow& row, std::span<const KeyRange> values) const {
    const std::vector<Cell> cells = cells_of(row, layout_);
    std::string value;
    return append_value(row.key, std::span(cells).first(columns().size()), value) &&
           std::ranges::any_of(values, [&](const KeyRange& range) {
             return range.exact ? value == range.lower
                                : range.lower <= value && (!range.upper || value < *range.upper);
           });
  }

 private:
  static std::vector<uint32_t> first_columns(const Layout& layout) {
    std::vector<uint32_t> columns = Projection::all_columns(layout).columns;
    columns.resize(std::min<size_t>(columns.size(), 2));
    return columns;
  }

  const Layout& layout_;
};

// Gives sidecars to about `percent` of the parts that have none. They go through their stored form.
void add_sidecars(RandomTable& table, const SecondaryIndex& index, size_t percent) {
  View view;
  for (const View::Member& member : table.view) {
    std::shared_ptr<Segment> segment = member.segment;
    Overlays overlays = member.overlays ? member.overlays->overlays() : Overlays();
    for_each_part(member, index, [&](const IndexedPart& part) {
      if (part.sidecar(index) != nullptr || table.random.below(100) >= percent) {
        return;
      }
      Descriptor owner = part.stored.descriptor();
      MemoryStore scratch;
      owner.sidecars.push_back(write_sidecar(part, index, table.store, scratch,
                                             table.random.one_of<size_t>({30000, SIZE_MAX})));
      (part.is_overlay()
           ? *std::ranges::find(overlays, &part.stored, &std::shared_ptr<Segment>::get)
           : segment) =
          std::make_shared<Segment>(Descriptor::decode(owner.encode()),
                                    part.is_overlay() ? overlay_layout() : table.layout);
    });
    view.add(segment, member.last_checkpoint(),
             overlays.empty() ? nullptr : std::make_shared<OverlayStack>(overlays, table.layout));
  }
  table.view = view;
}

// What the candidates lead to, before the values are tested again.
Rows read_candidates(RandomTable& table, IndexSearch& search, const Query& query) {
  Collector sink(table.layout, query.projection);
  Scan scan(table.view, table.store, query.projection, sink);
  for (;;) {
    const IndexSearch::Candidates found = search.next(1 + table.random.below(100));
    EXPECT_EQ(table.store.pins(), 0U) << "a search holds pages between calls";
    if (found.keys.empty()) {
      return std::move(sink.rows);
    }
    scan.start(found.keys, query.selection, found.checkpoints);
    while (scan.read(1 + table.random.below(300)) > 0) {
    }
  }
}

std::vector<KeyRange> any_values(Random& random) {
  static const std::set<std::string> kValues = [] {
    std::set<std::string> all;
    for (size_t group = 0; group <= GroupIndex::kGroups; ++group) {
      all.insert(GroupIndex::value_of_group(group));
    }
    return all;
  }();
  std::vector<KeyRange> ranges;
  const bool exact = !random.one_in(3);
  for (const std::string& value : kValues) {
    if (!random.one_in(4)) {
      continue;
    }
    if (!exact && !ranges.empty() && !ranges.back().upper) {
      ranges.back().upper = value;
    } else {
      ranges.push_back({value, std::nullopt, exact});
    }
  }
  return ranges;
}

void check_random_searches(RandomTable& table, const GroupIndex& index) {
  MemoryStore scratch;
  scratch.max_kept_pins = 0;
  IndexSearch search(table.view, index, table.store, scratch,
                     table.random.one_of<size_t>({20000, SIZE_MAX}));
  for (int round = 0; round < 4; ++round) {
    table.vary_limits();
    Query query = table.any_query(false, round % 2 == 0);
    query.ranges = {table.random.one_in(2) ? query.ranges.front() : KeyRange()};
    query.selection.backward &= query.selection.as_of.has_value();
    query.projection.columns.assign(index.columns().begin(), index.columns().end());
    const std::vector<KeyRange> values = any_values(table.random);
    const size_t split = table.random.below(values.size() + 1);
    search.start(query.selection, query.ranges.front());
    search.add_values(std::span(values).first(split));
    search.add_values(std::span(values).subspan(split));

    const auto selected = [&](Rows rows) {
      std::erase_if(rows, [&](const OwnedRow& row) { return !index.selects(row, values); });
      return rows;
    };
    ASSERT_TRUE(
        same_rows(selected(read_candidates(table, search, query)),
                  selected(table.model.select(query.ranges, query.selection, query.projection))));
  }
}

void expect_sound_sidecars(RandomTable& table, const SecondaryIndex& index) {
  for (const View::Member& member : table.view) {
    EXPECT_EQ(verify_sidecars(member, index, table.store), std::vector<std::string>());
  }
}

TEST_P(Indexes, FindEveryRowWhicheverPartsHaveSidecars) {
  const GroupIndex index(table.layout);
  add_sidecars(table, index, 75);
  check_random_searches(table, index);
  for (int round = 0; round < 2; ++round) {
    change_at_random(table);
    add_sidecars(table, index, 60);
    check_random_searches(table, index);
  }
  expect_sound_sidecars(table, index);
}

TEST_P(Indexes, FindRowsThatARewindHasMadeValidAgain) {
  const GroupIndex index(table.layout);
  add_sidecars(table, index, 100);
  rewind_at_random(table);
  check_random_searches(table, index);
}

// 20,000 keys, each with one value at checkpoint 1 and another at 2.
class IndexOfMovedRows : public testing::Test {
 protected:
  class ByFirstCell final : public SecondaryIndex {
   public:
    explicit ByFirstCell(const Layout& layout) : SecondaryIndex(1, layout, {0}) {}
    bool append_value(Bytes /*key*/, std::span<const Cell> cells,
                      std::string& value) const override {
      value += cells[0].bytes();
      return true;
    }
  };

  View indexed_view(const Descriptor& owner, const Descriptor& source) {
    const View bare = view_of({&source, 1}, layout);
    Descriptor indexed = owner;
    indexed.sidecars.push_back(
        write_sidecar({bare[0], *bare[0].segment, source.rows}, index, store, store, SIZE_MAX));
    return view_of({&indexed, 1}, layout);
  }

  Descriptor write_rows(const std::string& later_value) {
    Rows rows;
    for (int key = 100000; key < 120000; ++key) {
      rows.push_back({std::to_string(key), {1, 0}, 0, {"old"}});
      rows.push_back({std::to_string(key), {2, 0}, 0, {later_value}});
    }
    return write_segment(rows, layout, store);
  }

  const Layout layout{0, {{1, ColumnKind::kBytes, 0}}};
  const ByFirstCell index{layout};
  MemoryStore store;
  const Descriptor segment = write_rows("new");
};

TEST_F(IndexOfMovedRows, OffersNoKeyForAValueThatItHasLost) {
  const View view = indexed_view(segment, segment);
  IndexSearch search(view, index, store, store, SIZE_MAX);
  const KeyRange value = KeyRange::only("old");
  for (const int64_t checkpoint : {0, 1, 2}) {
    search.start({.window = {}, .as_of = checkpoint}, {});
    search.add_values({&value, 1});
    EXPECT_EQ(search.next(SIZE_MAX).keys.size(), checkpoint == 1 ? 20000U : 0U);
  }
}

TEST_F(IndexOfMovedRows, SeeksAPageOfOneValue) {
  const View view = indexed_view(segment, segment);
  IndexSearch search(view, index, store, store, SIZE_MAX);
  const KeyRange value = KeyRange::only("new");
  for (const bool backward : {false, true}) {
    const ReadTally& tally = store.tally.emplace();
    search.start({.window = {}, .as_of = 2, .backward = backward}, {"105000", "115000"});
    search.add_values({&value, 1});
    EXPECT_EQ(search.next(10).keys.front().lower, backward ? "114999" : "105000");
    EXPECT_LE(tally.blocks, 16U);
  }
}

TEST_F(IndexOfMovedRows, IsReportedIfItIsOfOtherRows) {
  EXPECT_EQ(verify_sidecars(indexed_view(segment, write_rows("other"))[0], index, store),
            std::vector<std::string>{"its entries do not match the rows"});
}

// Without checksums, so that the damage reaches the code that reads the entries.
TEST(SecondaryIndex, SurvivesAnyDamageToASidecar) {
  RandomTable table(profile_named("HotKey"));
  const GroupIndex index(table.layout);
  add_sidecars(table, index, 100);
  const int64_t id = table.view[0].descriptor().sidecars.front().id();
  const Descriptor owner = table.view[0].descriptor();
  const uint32_t pages = Descriptor::summary_of(owner.sidecars.front().descriptor).pages;
  table.store.skip_checksums = true;
  int refusals = 0;
  for (int round = 0; round < 150; ++round) {
    std::string& page = table.store.pages.at({id, table.random.below(pages)});
    const std::string sound = page;
    page[table.random.below(std::min<size_t>(page.size(), 400))] ^= 1 << table.random.below(8);
    table.view = view_of({&owner, 1}, table.layout);
    refusals += error_of([&] {
                  MemoryStore scratch;
                  IndexSearch search(table.view, index, table.store, scratch, SIZE_MAX);
                  search.start({}, {table.any_key(), std::nullopt});
                  search.add_values(any_values(table.random));
                  while (!search.next(1000).keys.empty()) {
                  }
                }) == Error::Kind::kCorrupt;
    table.store.release_all();
    page = sound;
  }
  EXPECT_GT(refusals, 0);
}

}  // namespace
}  // namespace asof::test
