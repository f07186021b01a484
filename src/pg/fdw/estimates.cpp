#include "pg/fdw/estimates.h"

#include "pg/fdw/bounds.h"
#include "pg/index/table_index.h"
#include "pg/schema/lists.h"
#include "pg/versions/planner.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

// In units of cpu_tuple_cost, by measurement beside heap and B-tree scans.
constexpr double kSeekCost = 12;  // finding a key in all segments
// Half of what is measured, or a Memoize wins on the 90% of hits that the planner assumes for any
// two columns together.
constexpr double kBatchedSeekCost = 2;
constexpr double kCursorCost = 8;  // starting on a key range in one segment
constexpr double kReturnedRowCost = 1.5;
constexpr double kMergedKeyCost = 1;  // choosing a key's row as of a checkpoint

constexpr double kSidecarSeekCost = 1;
constexpr double kEntryCost = 0.2;      // passing over an index's entry
constexpr double kSortedEntryCost = 1;  // putting a wanted one in order
constexpr double kUnindexedRowCost = 0.5;
constexpr double kCandidateCost =
    16;  // finding a key's row as of a checkpoint, in a block of its own
constexpr double kCandidateRunCost = 40;  // finding an entry's rows

// Plans outlive the size of a table that has only just been made.
constexpr double kFewestRowsCosted = 1000;

get_relation_stats_hook_type next_statistics_hook = nullptr;

// Calls PostgreSQL unguarded.
HeapTuple statistics_with_distinct(Oid relid, AttrNumber column, double distinct_share) {
  Datum values[Natts_pg_statistic] = {};
  bool nulls[Natts_pg_statistic] = {};
  values[Anum_pg_statistic_starelid - 1] = ObjectIdGetDatum(relid);
  values[Anum_pg_statistic_staattnum - 1] = Int16GetDatum(column);
  values[Anum_pg_statistic_stadistinct - 1] = Float4GetDatum(static_cast<float>(-distinct_share));
  std::fill(nulls + Anum_pg_statistic_stanumbers1 - 1, nulls + Natts_pg_statistic, true);
  Relation catalog = table_open(StatisticRelationId, AccessShareLock);
  HeapTuple row = heap_form_tuple(RelationGetDescr(catalog), values, nulls);
  table_close(catalog, AccessShareLock);
  return row;
}

// 0 if it is not known.
double count_distinct(const Table& table, AttrNumber column) {
  if (!table.last_read || table.last_read->view.empty()) {
    return 0;
  }
  const View& view = table.last_read->view;
  if (table.definition.key.parts() == 1 && table.definition.key_columns[0] == column) {
    return view.estimate_keys();
  }
  const std::shared_ptr<const TableIndex> index =
      table.definition.indexes.empty() ? nullptr : find_index(table.definition, {column});
  return index != nullptr ? summarize(view, *index).values : 0;
}

bool supply_statistics(PlannerInfo* root, RangeTblEntry* entry, AttrNumber column,
                       VariableStatData* data) {
  const Table* table = entry->relkind == RELKIND_FOREIGN_TABLE && !entry->inh
                           ? remembered_table(entry->relid)
                           : nullptr;
  const double distinct = table != nullptr ? count_distinct(*table, column) : 0;
  const bool knows = distinct > 0;
  const double share =
      knows ? std::min(distinct / static_cast<double>(table->last_read->view.stored_rows()), 1.0)
            : 0;
  return call([&] {
    if (!knows || SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(entry->relid),
                                        Int16GetDatum(column), BoolGetDatum(false))) {
      return next_statistics_hook != nullptr && next_statistics_hook(root, entry, column, data);
    }
    data->statsTuple = statistics_with_distinct(entry->relid, column, share);
    data->freefunc = heap_freetuple;
    data->acl_ok = true;  // it holds no values
    return true;
  });
}

}  // namespace

Cost batched_lookup_cost() { return kBatchedSeekCost * cpu_tuple_cost; }

void install_statistics_hook() {
  next_statistics_hook = std::exchange(get_relation_stats_hook, Shim<supply_statistics>::run);
}

Estimator::Estimator(const Table& table, const View& view, PlannerInfo* root, RelOptInfo* rel)
    : definition_(table.definition),
      view_(view),
      root_(root),
      rel_(rel),
      rows_(view.empty() ? kFewestRowsCosted : static_cast<double>(view.stored_rows())),
      keys_(view.empty() ? kFewestRowsCosted : view.estimate_keys()) {}

double Estimator::selectivity_of(const std::vector<RestrictInfo*>& clauses) const {
  return clauses.empty() ? 1 : call([&] {
    List* list = NIL;
    for (RestrictInfo* clause : clauses) {
      list = lappend(list, clause);
    }
    return clauselist_selectivity(root_, list, static_cast<int>(rel_->relid), JOIN_INNER, nullptr);
  });
}

double Estimator::count_ranges(const Pushdown& pushdown, Condition::Column column) const {
  double ranges = 1;
  for (const Condition& condition : pushdown.conditions) {
    if (condition.column == column && condition.op == Condition::kAny) {
      ranges *= call([&] {
        Node* array = estimate_expression_value(root_, reinterpret_cast<Node*>(condition.operand));
        return estimated_elements(root_, array);
      });
    }
  }
  return ranges;
}

std::optional<Interval> Estimator::known_bounds(const Condition& condition) const {
  if (condition.op == Condition::kAny) {
    return std::nullopt;
  }
  const auto* value = reinterpret_cast<const Const*>(call([&] {
    auto* operand = reinterpret_cast<Node*>(condition.operand);
    return IsA(operand, Const) ? operand : estimate_expression_value(root_, operand);
  }));
  if (!IsA(value, Const) || value->constisnull) {
    return std::nullopt;
  }
  return interval_where(
      condition.op == Condition::kContains ? Condition::kAtMost : condition.op,
      codec_of(definition_, condition).operand(value->constvalue, condition.type));
}

double Estimator::share_in(const Window& window) const {
  return view_.empty() || window == Window{} ? 1 : view_.estimate_rows(window) / rows_;
}

// `candidates` are the rows that it leads to.
Estimator::Work Estimator::search_work(const Pushdown& pushdown, double value_share,
                                       double candidates) const {
  const IndexSummary index = summarize(view_, *pushdown.index);
  const double entries = static_cast<double>(index.entries + index.unindexed_rows) * value_share;
  const double hits = std::min(entries, candidates);
  const double seeks =
      count_ranges(pushdown, Condition::kIndexed) * static_cast<double>(index.sidecars + 1);
  Work work{kSeekCost + seeks * kSidecarSeekCost +
                static_cast<double>(index.unindexed_rows) * kUnindexedRowCost,
            candidates * kReturnedRowCost +
                (pushdown.as_of ? candidates * kCandidateCost : hits * kCandidateRunCost)};
  // Only single values' entries are read as they are needed.
  (pushdown.equal_parts == pushdown.index->attnums().size() ? work.run : work.startup) +=
      entries * kEntryCost + hits * kSortedEntryCost;
  return work;
}

ScanEstimate Estimator::estimate(const Pushdown& pushdown, const List* clauses) const {
  std::vector<RestrictInfo*> on_key;
  std::vector<RestrictInfo*> on_index;
  std::vector<RestrictInfo*> on_unknown_stamps;
  Window window;
  Window before_as_of;
  for (const Condition& condition : pushdown.conditions) {
    if (condition.column == Condition::kKey) {
      on_key.push_back(condition.clause);
    } else if (condition.column == Condition::kIndexed) {
      on_index.push_back(condition.clause);
    } else if (const std::optional<Interval> bounds = known_bounds(condition)) {
      narrow(condition.column == Condition::kValid ? before_as_of : window, condition, *bounds);
    } else if (condition.column != Condition::kValid) {
      on_unknown_stamps.push_back(condition.clause);
    }
  }
  std::vector<RestrictInfo*> others;
  QualCost filter{};
  for (RestrictInfo* clause : pointers_in<RestrictInfo>(clauses)) {
    if (std::ranges::count(pushdown.conditions, clause, &Condition::clause) == 0) {
      others.push_back(clause);
    }
    if (!pushdown.answers(clause)) {
      QualCost one{};
      call([&] { cost_qual_eval_node(&one, reinterpret_cast<Node*>(clause), root_); });
      filter = {filter.startup + one.startup, filter.per_tuple + one.per_tuple};
    }
  }

  const double ranges = count_ranges(pushdown, Condition::kKey);
  const double key_share =
      pushdown.exact_keys ? std::min(ranges / keys_, 1.0) : selectivity_of(on_key);
  const double stamp_share = share_in(window) * selectivity_of(on_unknown_stamps);
  // Keys are made all through a history, so about as many exist as rows do.
  const double keys_read = keys_ * key_share * (pushdown.exact_keys ? 1 : share_in(before_as_of));
  const double value_share = selectivity_of(on_index);
  const double scanned =
      (pushdown.as_of ? keys_read : rows_ * key_share) * stamp_share * value_share;

  const double per_range =
      pushdown.exact_keys ? kSeekCost : kSeekCost + kCursorCost * static_cast<double>(view_.size());
  Work work{per_range, (ranges - 1) * per_range + scanned * kReturnedRowCost};
  if (pushdown.index != nullptr) {
    work = search_work(pushdown, value_share, scanned);
  } else if (!pushdown.exact_keys) {
    const double small_table_penalty = std::max(kFewestRowsCosted - rows_, 0.0) * key_share;
    work.run += (pushdown.as_of ? keys_read * kMergedKeyCost : 0) + small_table_penalty;
  }
  const double rows = clamp_row_est(scanned * selectivity_of(others));
  const QualCost& target = rel_->reltarget->cost;
  const Cost startup = work.startup * cpu_tuple_cost + filter.startup + target.startup;
  return {rows, startup,
          startup + std::max(work.run, 0.0) * cpu_tuple_cost + scanned * filter.per_tuple +
              rows * target.per_tuple,
          scanned};
}

}  // namespace asof::pg
