// The SQL functions on commit indexes.
#include "core/commits/first_parents.h"
#include "pg/commits/commit_index.h"
#include "pg/commits/graph_cache.h"
#include "pg/functions/result_rows.h"
#include "pg/rows/ddl.h"
#include "pg/rows/memory.h"

namespace asof::pg {
namespace {

using namespace commits;

// Runs `body` on the index that the first argument names.
template <class Body>
auto with_index(FunctionCallInfo fcinfo, Body body) {
  RowTable index(PG_GETARG_OID(0), commit_index_kind(), ACL_SELECT, AccessShareLock);
  try {
    auto result = body(index);
    index.close();
    return result;
  } catch (const CommitCycle& cycle) {
    throw SqlError(ERRCODE_INVALID_RECURSION, "commit " + id_text(cycle.id()) + " in " +
                                                  index.quoted_name() + " is its own ancestor")
        .detail("The recorded parents form a cycle.")
        .hint("DELETE the commit that has the wrong parents, and record it again.")
        .table(index.relid());
  }
}

Datum column_or_null(FunctionCallInfo fcinfo, const std::optional<StoredRow>& row, Column column) {
  fcinfo->isnull = !row || row->is_null(column);
  return fcinfo->isnull ? 0 : (*row)[column];
}

std::optional<StoredRow> newest_commit(RowTable& index, Datum moment) {
  return index.rows().first(kByTime, {{0, BTLessEqualStrategyNumber, moment}},
                            BackwardScanDirection, index.snapshot());
}

std::optional<StoredRow> newest_along_first_parents(RowTable& index, Datum moment, Datum tip) {
  RowCursor cursor(index.rows(), kPrimaryKey, 1, index.snapshot());
  std::optional<std::string> found;
  std::vector<Bytes> parents;
  std::string parent;
  follow_first_parents(id_in(tip), [&](Bytes id) {
    parents.clear();
    in_scratch_context([&] {
      const StoredRow* row = cursor.find(id_datum(id));
      if (row != nullptr && DatumGetInt64((*row)[kCommittedAt]) <= DatumGetInt64(moment)) {
        found = id;
      } else if (row != nullptr) {
        read_parents((*row)[kParents], parents);
        parent = parents.empty() ? Bytes() : parents[0];
      }
    });
    return parents.empty() ? std::nullopt : std::optional<Bytes>(parent);
  });
  cursor.close();
  return found ? index.rows().find(id_datum(*found), index.snapshot()) : std::nullopt;
}

std::vector<std::string> merge_bases(FunctionCallInfo fcinfo) {
  return with_index(fcinfo, [&](RowTable& index) {
    std::vector<std::string> bases;
    in_scratch_context([&] {
      bases = find_merge_bases(index, id_in(PG_GETARG_DATUM(1)), id_in(PG_GETARG_DATUM(2)));
    });
    return bases;
  });
}

}  // namespace
}  // namespace asof::pg

using namespace asof::pg;

ASOF_SQL_FUNCTION(asof_create_commit_index) {
  PG_RETURN_OID(
      create_row_table(commit_index_kind(), new_relation_name(PG_GETARG_DATUM(0)), {}, {}));
}

ASOF_SQL_FUNCTION(asof_parents_of) {
  const auto find = [&](RowTable& index) {
    return index.rows().find(PG_GETARG_DATUM(1), index.snapshot());
  };
  return column_or_null(fcinfo, with_index(fcinfo, find), kParents);
}

ASOF_SQL_FUNCTION(asof_commits_between) {
  ResultRows result(fcinfo);
  int64_t left = PG_ARGISNULL(3) ? PG_INT64_MAX : PG_GETARG_INT64(3);
  if (left < 0) {
    throw SqlError(ERRCODE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "max_rows must not be negative")
        .hint("NULL gives every row.");
  }
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2)) {
    return 0;
  }
  const bool by_level = !PG_ARGISNULL(4);
  std::vector<IndexBound> bounds;
  if (by_level) {
    bounds.push_back({0, BTEqualStrategyNumber, PG_GETARG_DATUM(4)});
  }
  const int time_column = static_cast<int>(bounds.size());
  bounds.push_back({time_column, BTGreaterEqualStrategyNumber, PG_GETARG_DATUM(1)});
  bounds.push_back({time_column, BTLessEqualStrategyNumber, PG_GETARG_DATUM(2)});
  return with_index(fcinfo, [&](RowTable& index) {
    if (left > 0) {
      index.rows().scan(by_level ? kByLevel : kByTime, bounds, BackwardScanDirection,
                        index.snapshot(), [&](const StoredRow& row) {
                          result.add(row.values(), row.nulls());
                          return --left > 0;
                        });
    }
    return Datum{0};
  });
}

ASOF_SQL_FUNCTION(asof_commit_at) {
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
    PG_RETURN_NULL();
  }
  const auto find = [&](RowTable& index) {
    return PG_ARGISNULL(2)
               ? newest_commit(index, PG_GETARG_DATUM(1))
               : newest_along_first_parents(index, PG_GETARG_DATUM(1), PG_GETARG_DATUM(2));
  };
  return column_or_null(fcinfo, with_index(fcinfo, find), kId);
}

ASOF_SQL_FUNCTION(asof_checkpoint_at) {
  const auto find = [&](RowTable& index) { return newest_commit(index, PG_GETARG_DATUM(1)); };
  return column_or_null(fcinfo, with_index(fcinfo, find), kCheckpoint);
}

ASOF_SQL_FUNCTION(asof_merge_base) {
  ResultRows result(fcinfo);
  for (const std::string& base : merge_bases(fcinfo)) {
    result.add({id_datum(base)});
  }
  return 0;
}

ASOF_SQL_FUNCTION(asof_is_ancestor) {
  const std::vector<std::string> bases = merge_bases(fcinfo);
  PG_RETURN_BOOL(bases.size() == 1 && bases[0] == id_in(PG_GETARG_DATUM(1)));
}
