#include "core/replication/table_shape.h"

#include <algorithm>
#include <limits>

namespace asof {
namespace {

constexpr uint8_t kShapeFormat = 1;

const TablePart* find_part(const TableShape& table, uint32_t oid) {
  const auto found = std::ranges::lower_bound(table.parts, oid, {}, &TablePart::oid);
  return found != table.parts.end() && found->oid == oid ? &*found : nullptr;
}

bool has_new_file(const TableShape& known, const TableShape& ahead) {
  return std::ranges::any_of(known.parts, [&](const TablePart& part) {
    const TablePart* now = find_part(ahead, part.oid);
    return now != nullptr && now->file != part.file;
  });
}

bool is_published(const SourceColumn* column) { return column != nullptr && column->published; }

// ALTER COLUMN ... TYPE touches the column's catalog row even if only USING changes anything. A new
// column may have had a volatile default, and any rewrite makes the catalog forget a constant one.
bool may_be_rewritten(const TableShape& known, const TableShape& ahead) {
  return has_new_file(known, ahead) &&
         std::ranges::any_of(ahead.columns, [&](const SourceColumn& column) {
           const SourceColumn* before = known.column(column.number);
           return column.published && (before != nullptr ? before->stamp != column.stamp
                                     : column.number > known.last_number && !column.missing);
         });
}

// With one column gone and another added, the stream may describe the table alike before and after.
bool may_be_mistaken(const TableShape& known, const TableShape& ahead) {
  const auto is_gone = [&](const SourceColumn& column) {
    return !is_published(ahead.column(column.number));
  };
  const auto is_lookalike = [&](const SourceColumn& column) {
    if (known.column(column.number) != nullptr) {
      return false;
    }
    return column.dropped ? column.number > known.last_number
                          : column.published && std::ranges::count(known.columns, column.name,
                                                                   &SourceColumn::name) > 0;
  };
  return std::ranges::any_of(known.columns, is_gone) &&
         std::ranges::any_of(ahead.columns, is_lookalike);
}

// A number that a column in the stream may have.
struct Candidate {
  int16_t number;
  const SourceColumn* before;
  const SourceColumn* after;

  // Names and types weigh more than all the guesses from the order of transactions together.
  static constexpr int64_t kMismatch = 1 << 12;
  static constexpr int64_t kImpossible = std::numeric_limits<int32_t>::max();

  // Transactions nearly always commit in the order of their ids when they share a table with DDL.
  bool is_likely_present(uint32_t xid) const {
    if (after == nullptr || (before != nullptr && !after->dropped)) {
      return true;
    }
    const bool changed_by_then = static_cast<int32_t>(xid - after->stamp) >= 0;
    return after->dropped ? !changed_by_then : after->published && changed_by_then;
  }

  int64_t cost_of_absence(uint32_t xid) const {
    return before != nullptr && is_published(after) ? kImpossible : is_likely_present(xid);
  }

  int64_t cost_of_being(const StreamColumn& seen, uint32_t xid) const {
    const auto differs = [&](auto field, const auto& value) {
      return (before == nullptr || before->*field != value) &&
             (after == nullptr || after->*field != value);
    };
    const bool other_name = differs(&SourceColumn::name, seen.name);
    // Without the catalog, a rename looks like a column dropped and another added.
    if (other_name && after == nullptr) {
      return kImpossible;
    }
    return kMismatch * (2 * other_name + differs(&SourceColumn::type, seen.type)) +
           !is_likely_present(xid);
  }
};

std::vector<Candidate> candidates_between(const TableShape& known, const TableShape& ahead) {
  std::vector<Candidate> candidates;
  for (int16_t number = 1; number <= std::max(known.last_number, ahead.last_number); ++number) {
    const Candidate candidate{number, known.column(number), ahead.column(number)};
    if (candidate.before != nullptr ||
        (candidate.after != nullptr && (!candidate.after->dropped || number > known.last_number))) {
      candidates.push_back(candidate);
    }
  }
  return candidates;
}

}  // namespace

const SourceColumn* TableShape::column(int16_t number) const {
  const auto found = std::ranges::lower_bound(columns, number, {}, &SourceColumn::number);
  return found != columns.end() && found->number == number ? &*found : nullptr;
}

std::vector<SourceColumn> TableShape::published_columns() const {
  std::vector<SourceColumn> published;
  std::ranges::copy_if(columns, std::back_inserter(published), &SourceColumn::published);
  return published;
}

std::string TableShape::serialize() const {
  std::string out;
  append(out, kShapeFormat);
  append(out, oid);
  for (const std::string* text : {&schema, &name, &membership, &filter}) {
    append_sized(out, *text);
  }
  append<uint8_t>(out, partitioned);
  append(out, last_number);
  append<uint32_t>(out, columns.size());
  for (const SourceColumn& column : columns) {
    append(out, column.number);
    append_sized(out, column.name);
    append(out, column.type);
    append_sized(out, column.type_name);
    append(out, column.stamp);
    append<uint8_t>(out, column.key);
    append<uint8_t>(out, column.incomplete);
  }
  append<uint32_t>(out, foreign_keys.size());
  for (const ForeignKey& key : foreign_keys) {
    append(out, key.parent);
    append<uint32_t>(out, key.columns.size());
    for (const auto& [own, referenced] : key.columns) {
      append(out, own);
      append(out, referenced);
    }
  }
  for (const TablePart& part : parts) {
    append(out, part);
  }
  return out;
}

TableShape TableShape::parse(Bytes stored) {
  ByteReader in(stored);
  if (in.read<uint8_t>() != kShapeFormat) {
    throw Error(Error::Kind::kNewerFormat, "a followed table is described in an unknown format");
  }
  TableShape shape;
  shape.oid = in.read<uint32_t>();
  for (std::string* text : {&shape.schema, &shape.name, &shape.membership, &shape.filter}) {
    *text = in.read_sized();
  }
  shape.partitioned = in.read<uint8_t>() != 0;
  shape.last_number = in.read<int16_t>();
  require_sound(shape.last_number < std::numeric_limits<int16_t>::max(),
                "a followed table has too many columns");
  for (auto count = in.read<uint32_t>(); count > 0; --count) {
    SourceColumn& column = shape.columns.emplace_back();
    column.number = in.read<int16_t>();
    column.name = in.read_sized();
    column.type = in.read<uint32_t>();
    column.type_name = in.read_sized();
    column.stamp = in.read<uint32_t>();
    column.key = in.read<uint8_t>() != 0;
    column.incomplete = in.read<uint8_t>() != 0;
  }
  for (auto count = in.read<uint32_t>(); count > 0; --count) {
    ForeignKey& key = shape.foreign_keys.emplace_back();
    key.parent = in.read<uint32_t>();
    for (auto width = in.read<uint32_t>(); width > 0; --width) {
      const auto own = in.read<int16_t>();
      key.columns.emplace_back(own, in.read<int16_t>());
    }
  }
  while (!in.rest().empty()) {
    shape.parts.push_back(in.read<TablePart>());
  }
  return shape;
}

bool are_older_values_known(const TableShape& known, const TableShape& ahead,
                            const SourceColumn& added) {
  return added.number > known.last_number && (added.missing || !has_new_file(known, ahead));
}

std::optional<Drift> find_drift(const TableShape& known, const TableShape& ahead) {
  using enum Drift::Remedy;
  if (may_be_rewritten(known, ahead)) {
    return Drift{kVerify, "it was rewritten", {}};
  }
  if (may_be_mistaken(known, ahead)) {
    return Drift{kVerify, "a column was replaced by another of its name", {}};
  }
  if (known.membership != ahead.membership || known.filter != ahead.filter) {
    return Drift{kCopy, "its publication changed", {}};
  }
  const std::vector<SourceColumn> published = ahead.published_columns();
  const auto is_unknown = [&](const SourceColumn& column) {
    const SourceColumn* before = known.column(column.number);
    return before != nullptr ? before->incomplete : !are_older_values_known(known, ahead, column);
  };
  if (std::ranges::any_of(published, is_unknown)) {
    return Drift{kCopy, "it gained a column with values", {}};
  }
  if (known.partitioned && known.parts != ahead.parts) {
    // The stream reports neither these nor the TRUNCATE of a single partition.
    Drift drift{kCopyParts, "its partitions changed", {}};
    for (const TablePart& part : ahead.parts) {
      if (const TablePart* before = find_part(known, part.oid);
          before == nullptr || *before != part) {
        drift.parts.push_back(part.oid);
      }
    }
    if (known.parts.size() + drift.parts.size() != ahead.parts.size()) {
      drift = {kCopy, drift.reason, {}};
    }
    return drift;
  }
  TableShape adopted = ahead;
  adopted.columns = published;
  return adopted.serialize() != known.serialize() ? std::optional(Drift()) : std::nullopt;
}

// Both lists are in order, so this is the cheapest alignment of two sequences.
std::optional<std::vector<int16_t>> number_columns(std::span<const StreamColumn> seen, uint32_t xid,
                                                   const TableShape& known,
                                                   const TableShape& ahead) {
  const std::vector<Candidate> candidates = candidates_between(known, ahead);
  if (seen.size() > candidates.size()) {
    return std::nullopt;
  }
  // cost[i][j] is for the first i columns seen, with j candidates absent.
  const size_t absent = candidates.size() - seen.size();
  std::vector cost(seen.size() + 1, std::vector<int64_t>(absent + 1));
  const auto by_presence = [&](size_t i, size_t j) {
    return i > 0 ? cost[i - 1][j] + candidates[i + j - 1].cost_of_being(seen[i - 1], xid)
                 : Candidate::kImpossible;
  };
  const auto by_absence = [&](size_t i, size_t j) {
    return j > 0 ? cost[i][j - 1] + candidates[i + j - 1].cost_of_absence(xid)
                 : Candidate::kImpossible;
  };
  for (size_t i = 0; i <= seen.size(); ++i) {
    for (size_t j = i == 0 ? 1 : 0; j <= absent; ++j) {
      cost[i][j] = std::min(by_presence(i, j), by_absence(i, j));
    }
  }
  if (cost[seen.size()][absent] >= Candidate::kImpossible) {
    return std::nullopt;
  }
  std::vector<int16_t> numbers(seen.size());
  for (size_t i = seen.size(), j = absent; i > 0;) {
    if (cost[i][j] == by_presence(i, j)) {
      --i;
      numbers[i] = candidates[i + j].number;
    } else {
      --j;
    }
  }
  return numbers;
}

}  // namespace asof
