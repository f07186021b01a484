#include "core/replication/table_shape.h"

#include <algorithm>
#include <limits>

#include "core/replication/looks.h"

namespace asof {
namespace {

constexpr uint8_t kShapeFormat = 2;

bool is_published(const SourceColumn* column) { return column != nullptr && column->published; }

bool is_published_alike(const TableShape& known, const TableShape& ahead) {
  return known.route == ahead.route && known.membership == ahead.membership &&
         known.filter == ahead.filter;
}

// A heap's first file has its OID for a name.
uint32_t first_file(const TablePart& part) { return part.oid; }

// Whether its new file may have changed rows unreported. TRUNCATE is reported unless it is of one
// partition, and ALTER TABLE cannot rewrite a table and keep its TOAST table.
bool may_have_new_rows(const TableShape& known, const TablePart& part) {
  return has_new_file(known, part) && !part.is_repacked &&
         (known.partitioned || part.toast == 0 || part.toast != known.part(part.oid)->toast);
}

bool has_new_rows(const TableShape& known, const TableShape& ahead) {
  return std::ranges::any_of(ahead.parts,
                             [&](const TablePart& part) { return may_have_new_rows(known, part); });
}

// The stream reports neither a partition that comes or goes, nor the TRUNCATE of a single one, nor
// the changes to a table while it is unlogged. SET LOGGED leaves no trace but a new file, and a new
// TOAST table if there was one.
std::optional<Drift> drift_of_parts(const TableShape& known, const TableShape& ahead,
                                    uint32_t truncation) {
  if (ahead.listed && !ahead.partitioned) {
    return std::nullopt;
  }
  Drift lost_rows{
      Drift::Remedy::kCopy,
      ahead.partitioned ? "its partitions changed" : "it was rewritten, and may have been unlogged",
      true};
  Drift attached{Drift::Remedy::kCopyParts, lost_rows.reason};
  for (const TablePart& part : ahead.parts) {
    const TablePart* before = known.part(part.oid);
    const bool is_new = before == nullptr || before->is_glimpsed();
    if (may_have_new_rows(known, part) && before->toast != 0 && part.toast != before->toast) {
      return lost_rows;
    }
    if ((is_new ? part.file != first_file(part) : may_have_new_rows(known, part)) &&
        part.altered_by != truncation && (before != nullptr || part.is_native)) {
      lost_rows.may_be_truncation = true;
      return lost_rows;
    }
    if (is_new ? !part.is_native : part.stamp != before->stamp) {
      if (before != nullptr) {
        return lost_rows;
      }
      attached.parts.push_back(part.oid);
      attached.needs_gap = attached.needs_gap || part.file != first_file(part);
    }
  }
  const auto is_gone = [&](const TablePart& part) { return ahead.part(part.oid) == nullptr; };
  if (std::ranges::any_of(known.parts, is_gone)) {
    return lost_rows;
  }
  return attached.parts.empty() ? std::nullopt : std::optional(attached);
}

std::optional<Drift> drift_of_rows(const TableShape& known, const TableShape& ahead,
                                   uint32_t truncation) {
  if (!is_published_alike(known, ahead)) {
    return Drift{Drift::Remedy::kCopy, "its publication changed", true};
  }
  const auto is_unknown = [&](const SourceColumn& column) {
    const SourceColumn* before = known.column(column.number);
    return column.published &&
           (before != nullptr ? before->incomplete : !are_older_values_known(known, ahead, column));
  };
  if (std::ranges::any_of(ahead.columns, is_unknown)) {
    return Drift{Drift::Remedy::kCopy, "it gained a column with values", true};
  }
  const auto is_gone = [&](const SourceColumn& column) {
    return !is_published(ahead.column(column.number));
  };
  if (has_new_rows(known, ahead) && std::ranges::any_of(known.columns, is_gone)) {
    return Drift{Drift::Remedy::kCopy, "it lost a column that may have been rewritten", true};
  }
  return drift_of_parts(known, ahead, truncation);
}

// ALTER COLUMN ... TYPE touches the column's catalog row even if only USING changes anything. A new
// column may have had a volatile default, and any rewrite makes the catalog forget a constant one.
bool may_be_rewritten(const TableShape& known, const TableShape& ahead) {
  return has_new_rows(known, ahead) &&
         std::ranges::any_of(ahead.columns, [&](const SourceColumn& column) {
           const SourceColumn* before = known.column(column.number);
           return column.published &&
                  (before != nullptr ? before->stamp != column.stamp
                                     : column.number > known.last_number && !column.missing);
         });
}

// Renaming a label, or adding or dropping a field, changes values without touching the table.
bool has_altered_type(const TableShape& known, const TableShape& ahead) {
  return std::ranges::any_of(known.columns, [&](const SourceColumn& column) {
    const SourceColumn* now = ahead.column(column.number);
    return is_published(now) && now->type == column.type &&
           !std::ranges::includes(now->type_marks, column.type_marks);
  });
}

// With one column gone and another added, the stream may describe the table alike before and after.
bool may_be_mistaken(const TableShape& known, const TableShape& ahead) {
  const auto is_gone = [&](const SourceColumn& column) {
    return !is_published(ahead.column(column.number));
  };
  const auto is_new = [&](const SourceColumn& column) {
    return column.published && known.column(column.number) == nullptr;
  };
  const auto came_and_went = [&](const SourceColumn& column) {
    return column.dropped && column.number > known.last_number;
  };
  const bool one_is_gone = std::ranges::any_of(known.columns, is_gone);
  if (std::ranges::any_of(ahead.columns, came_and_went)) {
    return one_is_gone || std::ranges::any_of(ahead.columns, is_new);
  }
  return one_is_gone && std::ranges::any_of(ahead.columns, is_new);
}

// A number that a column in the stream may have.
struct Candidate {
  int16_t number;
  const SourceColumn* before;
  const SourceColumn* after;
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

// Lines the columns seen up with the candidates, which are in the same order. Two witnesses can
// object to a line-up: the names, and the order of transaction ids. Neither is sure, since
// a name can come and go, and transactions need not commit in the order of their ids.
class LineUp {
 public:
  struct Weights {
    int64_t order;
    int64_t name;
  };

  LineUp(std::span<const StreamColumn> seen, uint32_t xid, std::span<const Candidate> candidates,
         int16_t last_known, Weights weights)
      : seen_(seen),
        xid_(xid),
        candidates_(candidates),
        last_known_(last_known),
        weights_(weights),
        best_(seen.size() + 1, std::vector<Best>(candidates.size() - seen.size() + 1)) {
    best_[0][0] = {0, 1};
    for (size_t i = 0; i < best_.size(); ++i) {
      for (size_t j = i == 0 ? 1 : 0; j < best_[i].size(); ++j) {
        const Best present = by_presence(i, j);
        const Best absent = by_absence(i, j);
        best_[i][j] = present.cost == absent.cost
                          ? Best{present.cost, std::min(present.ways + absent.ways, 2)}
                          : (present.cost < absent.cost ? present : absent);
      }
    }
  }

  // The weight of the objections to the best line-up.
  int64_t cost() const { return best_.back().back().cost; }
  bool is_unique() const { return cost() < kImpossible && best_.back().back().ways == 1; }

  std::vector<int16_t> numbers() const {
    std::vector<int16_t> numbers(seen_.size());
    for (size_t i = seen_.size(), j = best_[0].size() - 1; i > 0;) {
      if (best_[i][j].cost == by_presence(i, j).cost) {
        --i;
        numbers[i] = candidates_[i + j].number;
      } else {
        --j;
      }
    }
    return numbers;
  }

 private:
  static constexpr int64_t kImpossible = int64_t{1} << 40;

  // For the first i columns seen, with j candidates absent.
  struct Best {
    int64_t cost = kImpossible;
    int ways = 0;

    Best plus(int64_t more) const { return cost < kImpossible ? Best{cost + more, ways} : Best(); }
  };

  // Positive if the transaction began after the one that last changed the column.
  int32_t age_of(const SourceColumn& column) const {
    return static_cast<int32_t>(xid_ - column.stamp);
  }

  Best by_presence(size_t i, size_t j) const {
    if (i == 0) {
      return {};
    }
    const auto& [number, before, after] = candidates_[i + j - 1];
    const StreamColumn& seen = seen_[i - 1];
    const auto matches = [&](const SourceColumn* column) {
      return column != nullptr && column->name == seen.name;
    };
    // Without the catalog, a rename looks like a column dropped and another added.
    if (after == nullptr) {
      return matches(before) ? best_[i - 1][j] : Best();
    }
    const bool is_nameless = before == nullptr && after->dropped;
    const bool has_other_name = !is_nameless && !matches(before) && !matches(after);
    const bool is_gone = after->dropped && age_of(*after) > 0;
    return best_[i - 1][j].plus(weights_.name * has_other_name + weights_.order * is_gone);
  }

  Best by_absence(size_t i, size_t j) const {
    if (j == 0) {
      return {};
    }
    const auto& [number, before, after] = candidates_[i + j - 1];
    // Columns are added at the end, so one that lies before another has been added.
    const bool was_added = before != nullptr || (number > last_known_ && i < seen_.size());
    if (was_added && is_published(after)) {
      return {};
    }
    const bool should_be_there =
        after != nullptr &&
        (after->dropped ? was_added && age_of(*after) < 0
                        : number > last_known_ && after->published && age_of(*after) > 0);
    return best_[i][j - 1].plus(weights_.order * should_be_there);
  }

  std::span<const StreamColumn> seen_;
  uint32_t xid_;
  std::span<const Candidate> candidates_;
  int16_t last_known_;
  Weights weights_;
  std::vector<std::vector<Best>> best_;
};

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

const TablePart* TableShape::part(uint32_t part) const {
  const auto found = std::ranges::lower_bound(parts, part, {}, &TablePart::oid);
  return found != parts.end() && found->oid == part ? &*found : nullptr;
}

bool TableShape::glimpse_part(uint32_t part) {
  if (this->part(part) != nullptr) {
    return false;
  }
  parts.insert(std::ranges::lower_bound(parts, part, {}, &TablePart::oid), {.oid = part});
  return true;
}

std::string TableShape::serialize() const {
  std::string out;
  append(out, kShapeFormat);
  append(out, oid);
  for (const std::string* text : {&schema, &name, &route, &membership, &filter}) {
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
    append_counted(out, column.type_marks);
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
    for (const uint32_t field : {part.oid, part.file, part.stamp, part.toast}) {
      append(out, field);
    }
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
  for (std::string* text :
       {&shape.schema, &shape.name, &shape.route, &shape.membership, &shape.filter}) {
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
    column.type_marks = in.read_counted<int64_t>();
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
    shape.parts.push_back(
        {in.read<uint32_t>(), in.read<uint32_t>(), in.read<uint32_t>(), in.read<uint32_t>()});
  }
  return shape;
}

bool has_new_file(const TableShape& known, const TablePart& part) {
  const TablePart* before = known.part(part.oid);
  return before != nullptr && !before->is_glimpsed() && before->file != part.file;
}

// Even repacking makes the catalog forget a default.
bool are_older_values_known(const TableShape& known, const TableShape& ahead,
                            const SourceColumn& added) {
  const auto has_forgotten = [&](const TablePart& part) { return has_new_file(known, part); };
  return added.number > known.last_number &&
         (added.missing || std::ranges::none_of(ahead.parts, has_forgotten));
}

std::optional<Drift> find_drift(const TableShape& known, const TableShape& ahead,
                                uint32_t truncation) {
  using enum Drift::Remedy;
  if (may_be_rewritten(known, ahead)) {
    return Drift{kVerify, "it was rewritten", true};
  }
  if (has_altered_type(known, ahead)) {
    return Drift{kVerify, "the labels or fields of a column's type were altered", true};
  }
  std::optional<Drift> drift = drift_of_rows(known, ahead, truncation);
  if (drift) {
    const bool needs_all = may_be_mistaken(known, ahead) && drift->remedy == kCopyParts;
    return needs_all ? Drift{kCopy, drift->reason, true} : drift;
  }
  if (may_be_mistaken(known, ahead)) {
    return Drift{kVerify, "one column was dropped and another added"};
  }
  TableShape adopted = ahead;
  adopted.columns = ahead.published_columns();
  return adopted.serialize() != known.serialize() ? std::optional(Drift()) : std::nullopt;
}

std::optional<Drift> add_up(const Drift& earlier, const std::optional<Drift>& now) {
  using enum Drift::Remedy;
  if (!earlier.casts_doubt() || earlier.may_be_truncation) {
    return now;
  }
  if (earlier.remedy == kVerify) {
    return Drift{kVerify, earlier.reason, earlier.needs_gap || (now && now->needs_gap)};
  }
  if (now && now->remedy == kVerify) {
    return Drift{kVerify, now->reason, true};
  }
  if (now && now->remedy == kCopyParts && earlier.remedy == kCopyParts &&
      std::ranges::includes(now->parts, earlier.parts)) {
    return now;
  }
  return Drift{kCopy, earlier.reason, true};
}

bool is_described_after_ddl(const TableShape& table) {
  return !table.partitioned && std::ranges::all_of(table.columns, [](const SourceColumn& column) {
    return column.type_marks.empty();
  });
}

std::vector<SourceColumn> defaults_added_by(uint32_t xid, const TableShape& known,
                                            const TableShape& ahead) {
  // Columns are added in order, so one that was added vouches for those before it.
  const auto last = std::find_if(
      ahead.columns.rbegin(), ahead.columns.rend(),
      [&](const auto& one) { return one.published && one.missing && !precedes(xid, one.stamp); });
  std::vector<SourceColumn> added;
  std::copy_if(ahead.columns.begin(), last.base(), std::back_inserter(added),
               [&](const auto& one) { return one.published && one.number > known.last_number; });
  const auto is_taken = [&](const SourceColumn& column) {
    return std::ranges::count(known.columns, column.name, &SourceColumn::name) > 0;
  };
  return std::ranges::any_of(added, is_taken) ? std::vector<SourceColumn>() : added;
}

bool is_as_made(const TableShape& table, std::span<const StreamColumn> seen) {
  const auto may_have_changed = [](const SourceColumn& column) {
    return column.dropped || !column.type_marks.empty();
  };
  const auto is_whole = [&](const TablePart& part) {
    return part.is_native && part.file == first_file(part);
  };
  const auto is_same = [](const SourceColumn& column, const StreamColumn& other) {
    return column.name == other.name && column.type == other.type && column.key == other.key;
  };
  return std::ranges::none_of(table.columns, may_have_changed) &&
         std::ranges::all_of(table.parts, is_whole) &&
         std::ranges::equal(table.published_columns(), seen, is_same);
}

std::optional<std::vector<int16_t>> number_columns(std::span<const StreamColumn> seen, uint32_t xid,
                                                   const TableShape& known,
                                                   const TableShape& ahead) {
  const std::vector<Candidate> candidates = candidates_between(known, ahead);
  if (seen.size() > candidates.size()) {
    return std::nullopt;
  }
  const auto line_up = [&](LineUp::Weights weights) {
    return LineUp(seen, xid, candidates, known.last_number, weights);
  };
  if (const LineUp any = line_up({.order = 0, .name = 0}); any.is_unique()) {
    return any.numbers();
  }
  // Of several, only one that suits both witnesses best will do.
  const LineUp chosen = line_up({.order = std::ssize(seen) + 1, .name = 1});
  return chosen.is_unique() && chosen.cost() == line_up({.order = 0, .name = 1}).cost()
             ? std::optional(chosen.numbers())
             : std::nullopt;
}

}  // namespace asof
