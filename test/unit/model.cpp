#include "model.h"

#include <algorithm>

namespace asof::test {
namespace {

std::string text_of(const Validity& valid) {
  if (valid.empty()) {
    return "empty";
  }
  return (valid.has_from ? std::to_string(valid.from) : "") + ".." +
         (valid.has_to ? std::to_string(valid.to) : "");
}

std::string describe(const Rows& rows, size_t index) {
  if (index >= rows.size()) {
    return "no row";
  }
  constexpr size_t kShown = 24;
  const OwnedRow& row = rows[index];
  testing::Message text;
  text << "key ending in "
       << testing::PrintToString(row.key.substr(std::max(row.key.size(), kShown) - kShown))
       << " at " << row.stamp.checkpoint << "/" << row.stamp.version << ", flags " << +row.flags
       << ", valid " << row.valid << ", values";
  for (const Value& value : row.values) {
    text << " " << (value ? testing::PrintToString(value->substr(0, kShown)) : "NULL");
  }
  return text.GetString();
}

Value value_of(Cell cell, ColumnKind kind) {
  return cell.is_null()
             ? std::nullopt
             : Value(kind == ColumnKind::kInteger ? bytes_of(cell.integer()) : cell.bytes());
}

bool is_in(const KeyRange& range, Bytes key) {
  return range.exact ? key == range.lower
                     : key >= range.lower && (!range.upper || key < *range.upper);
}

}  // namespace

bool Model::write(const OwnedRow& row) {
  const auto [place, is_new] = histories_[row.key].try_emplace(row.stamp, row);
  if (is_new) {
    ++rows_;
  } else if ((row.flags & kWeak) == 0) {
    place->second = row;
  }
  return !is_new;
}

void Model::erase(const OwnedRow& row) {
  rows_ -= static_cast<int64_t>(histories_[row.key].erase(row.stamp));
}

const History& Model::history(Bytes key) const {
  static const History none;
  const auto found = histories_.find(key);
  return found != histories_.end() ? found->second : none;
}

const OwnedRow* Model::find(Bytes key, Stamp stamp) const {
  const History& rows = history(key);
  const auto found = rows.find(stamp);
  return found != rows.end() ? &found->second : nullptr;
}

const OwnedRow* Model::floor(Bytes key, int64_t checkpoint) const {
  const History& rows = history(key);
  const auto after = rows.upper_bound({checkpoint, kHighest});
  if (after != rows.begin()) {
    return &std::prev(after)->second;
  }
  return after != rows.end() && (after->second.flags & kRestored) != 0 ? &after->second : nullptr;
}

Validity Model::validity(const OwnedRow& row) const {
  Validity valid;
  if ((row.flags & kTombstone) == 0) {
    const History& rows = history(row.key);
    const auto next = rows.upper_bound(row.stamp);
    valid.has_from = (row.flags & kRestored) == 0 || row.stamp != rows.begin()->first;
    valid.from = row.stamp.checkpoint;
    valid.has_to = next != rows.end();
    valid.to = valid.has_to ? next->first.checkpoint : 0;
  }
  return valid;
}

OwnedRow Model::project(const OwnedRow& row, const Projection& projection) const {
  OwnedRow projected{row.key, row.stamp, row.flags};
  for (const uint32_t column : projection.columns) {
    projected.values.push_back(column < row.values.size() ? row.values[column] : std::nullopt);
  }
  if (projection.validity) {
    projected.valid = text_of(validity(row));
  }
  return projected;
}

std::vector<const OwnedRow*> Model::select_from(const History& history,
                                                const Selection& selection) const {
  std::vector<const OwnedRow*> rows;
  for (const auto& [stamp, row] : history) {
    if (selection.window.contains(stamp) &&
        (!selection.as_of || validity(row).contains(*selection.as_of))) {
      rows.push_back(&row);
    }
  }
  if (selection.by_version) {
    std::ranges::stable_sort(rows, {}, [](const OwnedRow* row) { return row->stamp.version; });
  }
  return rows;
}

Rows Model::select(std::span<const KeyRange> ranges, const Selection& selection,
                   const Projection& projection) const {
  Rows selected;
  for (const KeyRange& range : ranges) {
    const auto begin = std::ssize(selected);
    for (auto at = histories_.lower_bound(range.lower);
         at != histories_.end() && is_in(range, at->first); ++at) {
      for (const OwnedRow* row : select_from(at->second, selection)) {
        selected.push_back(project(*row, projection));
      }
    }
    if (selection.backward) {
      std::reverse(selected.begin() + begin, selected.end());
    }
  }
  return selected;
}

std::vector<Cell> cells_of(const OwnedRow& row, const Layout& layout) {
  std::vector<Cell> cells(layout.columns.size());
  for (size_t i = 0; i < row.values.size(); ++i) {
    if (const Value& value = row.values[i]) {
      cells[i] = layout.columns[i].kind == ColumnKind::kInteger
                     ? Cell::of_integer(load<int64_t>(value->data()))
                     : Cell::of_bytes(*value);
    }
  }
  return cells;
}

Collector::Collector(const Layout& layout, const Projection& projection) {
  for (const uint32_t column : projection.columns) {
    kinds_.push_back(layout.columns[column].kind);
  }
}

void Collector::add(const Row& row) {
  rows.push_back({std::string(row.key), row.stamp, row.flags});
  for (size_t i = 0; i < row.cells.size(); ++i) {
    rows.back().values.push_back(value_of(row.cells[i], kinds_[i]));
  }
}

bool Collector::add_run(const RowRun& run) {
  if (model == nullptr) {
    return false;
  }
  const size_t first = rows.size();
  run.for_each_row([&](size_t /*i*/, int64_t /*number*/, Stamp stamp) {
    rows.push_back({"", stamp, 0, std::vector<Value>(kinds_.size())});
  });
  run.for_each_key([&](Bytes key, size_t begin, size_t end) {
    for (OwnedRow& row : std::span(rows).subspan(first + begin, end - begin)) {
      const OwnedRow* known = model->find(key, row.stamp);
      row.key = key;
      row.flags = known != nullptr ? known->flags : 0;
    }
  });
  for (size_t n = 0; n < kinds_.size(); ++n) {
    run.for_each_value(
        n, [&](size_t i, Cell cell) { rows[first + i].values[n] = value_of(cell, kinds_[n]); });
  }
  return true;
}

void Collector::set_validities(std::span<const Validity> validities) {
  ASSERT_EQ(batch_begin_ + validities.size(), rows.size());
  for (const Validity& valid : validities) {
    rows[batch_begin_++].valid = text_of(valid);
  }
}

testing::AssertionResult same_rows(const Rows& found, const Rows& expected) {
  if (found == expected) {
    return testing::AssertionSuccess();
  }
  const size_t index = std::ranges::mismatch(found, expected).in1 - found.begin();
  return testing::AssertionFailure()
         << found.size() << " rows for " << expected.size() << "; row " << index << " is\n  "
         << describe(found, index) << "\nand should be\n  " << describe(expected, index);
}

}  // namespace asof::test
