#include "pg/follower/table_upkeep.h"

#include "pg/expose/expose.h"
#include "pg/follower/preflight.h"
#include "pg/follower/stream.h"
#include "pg/rows/memory.h"
#include "pg/schema/catalog.h"
#include "pg/schema/columns.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_type_d.h"
#include "commands/defrem.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

constexpr const char* kGuardTrigger = "asof_only_the_job_inserts";

std::string sql_type(const LocalType& local) {
  return pg::sql_type(local.type, local.modifier, local.collation);
}

std::string column_list(const std::vector<SourceColumn>& columns) {
  return joined(columns, [](const SourceColumn& column) { return sql_name(column.name); });
}

void alter(Oid table, const std::string& action) {
  run_sql("ALTER FOREIGN TABLE " + sql_name_of(table) + " " + action);
}

void rename_column(Oid table, const std::string& from, const std::string& to) {
  alter(table, "RENAME COLUMN " + sql_name(from) + " TO " + sql_name(to));
}

AttrNumber attribute_named(Oid table, const std::string& name) {
  return call([&] { return get_attnum(table, name.c_str()); });
}

// stem_suffix, shortened to fit and numbered if need be.
std::string unused_name(const std::string& stem, const std::string& suffix,
                        const std::function<bool(const std::string&)>& is_used) {
  for (int attempt = 1;; ++attempt) {
    const std::string label = suffix + (attempt > 1 ? "_" + std::to_string(attempt) : "");
    std::string name = call([&] { return makeObjectName(stem.c_str(), nullptr, label.c_str()); });
    if (!is_used(name)) {
      return name;
    }
  }
}

std::string retirement_suffix(const History& history) {
  return "until_" + std::to_string(history.checkpoint());
}

void set_column_aside(const History& history, Oid table, const std::string& name) {
  const auto is_used = [&](const std::string& other) { return attribute_named(table, other) != 0; };
  if (is_used(name)) {
    rename_column(table, name, unused_name(name, retirement_suffix(history), is_used));
  }
}

std::function<bool(const std::string&)> is_taken_in(const std::string& schema) {
  const Oid oid = call([&] { return get_namespace_oid(schema.c_str(), false); });
  return [oid](const std::string& name) { return !is_free_to_expose(oid, name); };
}

// Whether every value of one type is one of the other, with the same text.
bool is_widening(Oid from, Oid to) {
  constexpr std::array<Oid, 4> kNumbers = {INT2OID, INT4OID, INT8OID, NUMERICOID};
  const auto* wider = std::ranges::find(kNumbers, to);
  return wider != kNumbers.end() && std::ranges::find(kNumbers, from) < wider;
}

bool are_stored_alike(Oid one, Oid other) {
  const auto is_string = [](Oid type) { return type == TEXTOID || type == VARCHAROID; };
  return one == other || (is_string(one) && is_string(other));
}

// A history table's types can change only while it is empty.
void widen(Oid table, const std::string& column, const LocalType& type) {
  const std::string name = sql_name_of(table);
  const std::string aside = sql_name(call([&] { return get_namespace_name(get_rel_namespace(table)); }),
                                     "asof_widening_" + std::to_string(table));
  const Text horizon = run_sql("SELECT horizon FROM asof.table_summary($1::regclass)", {name})[0][0];
  std::vector<Column> stored = columns_of(table);
  std::erase_if(stored, [](const Column& one) { return one.role == Role::kValid; });
  const std::string list = joined(stored, [](const Column& one) { return sql_name(one.name); });
  run_sql("LOCK TABLE ONLY " + aside.substr(0, 0) + name);
}

// False if the stored values are not all values of the new type.
bool retype(Oid table, const std::string& column, const LocalType& wanted) {
  const AttrNumber number = attribute_named(table, column);
  LocalType stored{};
  call([&] { get_atttypetypmodcoll(table, number, &stored.type, &stored.modifier, &stored.collation); });
  if (is_widening(stored.type, wanted.type)) {
    // A scale would pad the old values.
    widen(table, column, {wanted.type, -1, InvalidOid});
    return true;
  }
  if (!are_stored_alike(stored.type, wanted.type)) {
    return false;
  }
  // The old values may not fit the new limit, nor the new ones the old.
  if (stored.modifier != wanted.modifier && stored.modifier != -1) {
    call([&] {
      LockRelationOid(table, AccessExclusiveLock);
      update_catalog_field(AttributeRelationId, SearchSysCacheCopyAttNum(table, number),
                           Anum_pg_attribute_atttypmod, {Int32GetDatum(-1), false});
    });
  }
  return true;
}

void for_each_live_row(History& history, const FollowedTable& table,
                       const std::function<void(RowWriter&, Values&)>& visit) {
  Values row(table.shape.columns.size());
  const std::string sql = live_rows_sql(history, table);
  RowWriter& writer = history.writer(table);
  for_each_row(sql, nullptr, [&](std::span<Datum> values, std::span<bool> nulls) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = {values[i], nulls[i]};
    }
    visit(writer, row);
    history.count_operation();
    pulse();
  });
}

// `defaults` has a text or a null pointer for each column.
void fill_in(History& history, const FollowedTable& table, const std::vector<const char*>& defaults) {
  Values parsed;
  history.writer(table).parse(defaults, parsed);
  for_each_live_row(history, table, [&](RowWriter& writer, Values& row) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = parsed[i].isnull ? row[i] : parsed[i];
    }
    writer.add(row, history.checkpoint());
  });
}

bool has_same_key(const TableShape& known, const std::vector<SourceColumn>& columns) {
  const auto key_of = [](const std::vector<SourceColumn>& all) {
    std::vector<int16_t> numbers;
    for (const SourceColumn& column : all) {
      if (column.key) {
        numbers.push_back(column.number);
      }
    }
    std::ranges::sort(numbers);
    return numbers;
  };
  return key_of(known.columns) == key_of(columns);
}

// Two columns may have swapped names, so each goes by way of a third.
void rename_columns(const History& history, const FollowedTable& table,
                    const std::vector<SourceColumn>& columns) {
  std::vector<std::pair<std::string, std::string>> second_steps;
  for (const SourceColumn& column : columns) {
    const SourceColumn* old = table.shape.column(column.number);
    if (old != nullptr && old->name != column.name) {
      local_type_of(table.shape, column);
      second_steps.emplace_back("asof_renaming_" + std::to_string(column.number), column.name);
      rename_column(table.history, old->name, second_steps.back().first);
    }
  }
  for (const auto& [from, to] : second_steps) {
    set_column_aside(history, table.history, to);
    rename_column(table.history, from, to);
  }
}

}  // namespace

FollowedTable& create_history_table(History& history, const TableShape& source) {
  history.begin();
  const std::string& schema = history.job().id;
  const auto is_taken = is_taken_in(schema);
  const std::string name =
      is_taken(source.name) ? unused_name(source.schema, source.name.substr(0, 0) + source.name, is_taken) : source.name;
  TableShape shape = source;
  shape.columns = source.published_columns();
  const auto definition_of = [&](const SourceColumn& column) {
    return sql_name(column.name) + " " +
           pg::sql_type(local_type_of(source, column).type, local_type_of(source, column).modifier, InvalidOid);
  };
  return history.tables().back();
}

}  // namespace asof::pg
