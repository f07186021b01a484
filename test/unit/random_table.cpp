#include "random_table.h"

#include "core/history/repeats.h"
#include "core/history/summary.h"

namespace asof::test {
namespace {

int64_t near(Random& random, int64_t value) {
  if (random.one_in(10)) {
    return random.one_of({kLowest, kHighest});
  }
  return std::clamp(value, kLowest + 1, kHighest - 1) + random.between(-1, 1);
}

}  // namespace

Descriptor write_segment(const Rows& rows, const Layout& layout, PageStore& store,
                         OnRepeat on_repeat) {
  SortBuffer buffer(layout, false);
  for (const OwnedRow& row : rows) {
    buffer.add({row.key, row.stamp, row.flags, cells_of(row, layout)});
  }
  return buffer.write(store, on_repeat);
}

View view_of(std::span<const Descriptor> segments, const Layout& layout) {
  View view;
  for (const Descriptor& segment : segments) {
    view.add(std::make_shared<Segment>(Descriptor::decode(segment.encode()), layout));
  }
  return view;
}

RandomTable::RandomTable(const Profile& wanted) : profile(wanted), layout(wanted.layout()) {
  while (keys.size() < profile.keys + profile.keys / 4 + 2) {
    keys.push_back(profile.key(random));
  }
  keys.emplace_back();

  size_t number = 0;
  for (size_t left = profile.segments; left > 0; --left) {
    Layout then = layout;
    then.columns.resize(profile.adds_columns ? profile.columns / left : profile.columns);
    // The first segment is by far the largest, as merging leaves it.
    const size_t share = number == 0 ? std::min<size_t>(left, 2) : left;
    Rows& rows = writes.emplace_back((profile.rows - number) / share);
    for (OwnedRow& row : rows) {
      row = make_row(number++, then);
      model.write(row);
    }
    Descriptor& segment = segments.emplace_back(write_segment(rows, then, store));
    segment.flags |= kMayRepeat;
    segment.first_write = segment.last_write = std::ssize(segments);
  }
  view = view_of(segments, layout);
}

OwnedRow RandomTable::make_row(size_t number, const Layout& columns) {
  OwnedRow row{keys[profile.hot_key && !random.one_in(8) ? 0 : random.below(profile.keys)],
               profile.stamp(random, number)};
  row.flags |= random.one_in(6) ? kTombstone : 0;
  row.flags |= random.one_in(3) ? kWeak : 0;
  row.flags |= profile.restored && random.one_in(4) ? kRestored : 0;
  for (const ColumnSpec& column : columns.columns) {
    row.values.push_back(profile.value(random, column.kind));
  }
  return row;
}

Bytes RandomTable::any_key() {
  return profile.hot_key && random.one_in(3) ? keys.front() : random.pick(keys);
}

Stamp RandomTable::any_stamp() {
  const Stamp stamp = random.pick(random.pick(writes)).stamp;
  return random.one_in(2) ? stamp
                          : Stamp{near(random, stamp.checkpoint), near(random, stamp.version)};
}

Window RandomTable::any_window() {
  const Stamp a = any_stamp();
  const Stamp b = random.one_in(5) ? a : any_stamp();
  const auto interval = [&](int64_t x, int64_t y) {
    return Interval{random.one_in(3) ? kLowest : std::min(x, y),
                    random.one_in(3) ? kHighest : std::max(x, y)};
  };
  return {random.one_in(2) ? interval(a.checkpoint, b.checkpoint) : Interval{},
          random.one_in(3) ? interval(a.version, b.version) : Interval{}};
}

Projection RandomTable::any_projection() {
  Projection projection{{}, !random.one_in(3)};
  for (size_t count = profile.columns == 0 ? 0 : random.below(4); count > 0; --count) {
    projection.columns.push_back(random.below(profile.columns));
  }
  return projection;
}

std::vector<KeyRange> RandomTable::any_ranges(bool exact) {
  std::set<Bytes> chosen;
  for (size_t count = 1 + random.below(exact ? 40 : 6); count > 0; --count) {
    const Bytes key = any_key();
    chosen.insert(exact || !random.one_in(4) ? key : key.substr(0, key.size() - 1));
  }
  std::vector<KeyRange> ranges;
  bool open = !exact && random.one_in(3);
  if (open) {
    ranges.emplace_back();
  }
  for (const Bytes key : chosen) {
    if (open) {
      ranges.back().upper = key;
    } else {
      ranges.push_back({key, std::nullopt, exact});
    }
    open = !open && !exact;
  }
  std::swap(ranges.front(), random.pick(ranges));
  return ranges;
}

Query RandomTable::any_query(bool exact, bool as_of) {
  return {any_ranges(exact),
          {.window = any_window(),
           .as_of = as_of ? std::optional(any_stamp().checkpoint) : std::nullopt,
           .by_version = exact && random.one_in(2),
           .backward = random.one_in(2)},
          any_projection()};
}

void RandomTable::vary_limits() {
  store.max_kept_pins = random.one_of<size_t>({0, 2, SIZE_MAX});
  NodeCache::instance().set_limit(
      random.one_of<size_t>({0, 200000, CacheLimit::kRoomy, CacheLimit::kRoomy}));
}

Query RandomTable::everything() const {
  return {.projection = {Projection::all_columns(layout).columns, true}};
}

Rows RandomTable::read(const View& from, const Query& query) {
  Collector sink(layout, query.projection);
  sink.model = random.one_in(4) ? nullptr : &model;
  Scan scan(from, store, query.projection, sink);
  scan.start(query.ranges, query.selection);
  const auto largest = random.one_of<size_t>({3, 40, 300, 5000});
  for (size_t count = 1; count > 0;) {
    const size_t before = sink.rows.size();
    // Batches grow, so that a long scan does not take thousands of tiny ones.
    const size_t max_rows = 1 + random.below(largest + before / 4);
    count = scan.read(max_rows);
    EXPECT_TRUE(count <= max_rows && sink.rows.size() == before + count);
    EXPECT_EQ(store.pins(), 0U) << "a scan holds pages between batches";
  }
  return std::move(sink.rows);
}

testing::AssertionResult RandomTable::answers(const View& from, const Query& query) {
  return same_rows(read(from, query),
                   model.select(query.ranges, query.selection, query.projection));
}

void RandomTable::expect_exact_summaries() {
  const Query all = everything();
  const int64_t from = any_stamp().checkpoint;
  Interval checkpoints = Interval::none();
  bool restored_later = false;
  for (const OwnedRow& row : model.select(all.ranges, all.selection, {})) {
    checkpoints.include(row.stamp.checkpoint);
    restored_later |= row.stamp.checkpoint > from && (row.flags & kRestored) != 0;
  }
  EXPECT_EQ(count_rows(view, store), model.rows());
  EXPECT_EQ(find_checkpoints(view, store), checkpoints);
  EXPECT_EQ(find_restored_after(view, store, from).has_value(), restored_later);
}

void RandomTable::expect_merge_to_change_nothing() {
  const std::optional<Descriptor> merged = merge_segments(view, layout, store, OnRepeat::kReplace);
  ASSERT_EQ(merged ? merged->rows : 0, model.rows());
  if (merged) {
    EXPECT_TRUE(answers(view_of({&*merged, 1}, layout), everything()));
  }
}

}  // namespace asof::test
