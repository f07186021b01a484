#include "random_changes.h"

#include "core/history/changes.h"
#include "core/history/row_reader.h"
#include "core/segment/verify.h"

namespace asof::test {

Overlays open_all(const std::vector<Descriptor>& written, PageStore& store) {
  Overlays overlays;
  for (const Descriptor& overlay : written) {
    EXPECT_TRUE(verify_segment(overlay, store).empty());
    overlays.push_back(open_overlay(Descriptor::decode(overlay.encode())));
  }
  return overlays;
}

Rows all_rows(const RandomTable& table) {
  const Query all = table.everything();
  return table.model.select(all.ranges, all.selection, {all.projection.columns, false});
}

Overlays change_at_random(RandomTable& table) {
  Random& random = table.random;
  const Rows rows = all_rows(table);
  const size_t run_begin = random.below(rows.size() + 1);
  const size_t run_end = run_begin + random.below(rows.size() / 3 + 1);
  Changes changes(table.layout, table.store, random.one_of<size_t>({20000, SIZE_MAX}));
  RowReader reader(table.view, table.layout, table.store);
  for (size_t i = 0; i < rows.size(); ++i) {
    OwnedRow row = rows[i];
    if ((run_begin <= i && i < run_end) || random.one_in(40)) {
      changes.erase_copies(table.view, table.store, row.key, row.stamp);
      table.model.erase(row);
    } else if (random.one_in(12)) {
      row.flags = (row.flags & ~kWeak) ^ (random.one_in(2) ? kTombstone : kRestored);
      for (size_t column = 0; column < row.values.size(); column += 1 + random.below(3)) {
        row.values[column] = table.profile.value(random, table.layout.columns[column].kind);
      }
      changes.update(table.view, *reader.find(row.key, row.stamp),
                     {row.key, row.stamp, row.flags, cells_of(row, table.layout)});
      table.model.write(row);
    }
  }
  Overlays overlays = open_all(changes.write(table.store), table.store);
  table.view = with_overlays(table.view, overlays, table.layout);
  return overlays;
}

void rewind_at_random(RandomTable& table) {
  std::vector<int64_t> cuts(table.writes.size());
  int64_t cut = table.any_stamp().checkpoint;
  for (size_t i = cuts.size(); i-- > 0;) {
    cuts[i] = cut;
    cut = table.random.one_in(3) ? std::min(cut, table.any_stamp().checkpoint) : cut;
  }
  table.model = {};
  View view;
  for (size_t i = 0; i < cuts.size(); ++i) {
    for (const OwnedRow& row : table.writes[i]) {
      if (row.stamp.checkpoint <= cuts[i]) {
        table.model.write(row);
      }
    }
    view.add(table.view[i].segment, cuts[i]);
  }
  table.view = view;
}

}  // namespace asof::test
