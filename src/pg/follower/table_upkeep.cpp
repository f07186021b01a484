#include "pg/follower/table_upkeep.h"

#include "pg/expose/expose.h"
#include "pg/follower/preflight.h"
#include "pg/follower/stream.h"
#include "pg/index/table_index.h"
#include "pg/schema/catalog.h"
#include "pg/schema/columns.h"
#include "pg/schema/definition.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_type_d.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

constexpr const char* kGuardTrigger = "asof_only_the_job_inserts";

std::string sql_type(const LocalType& local) {
  return pg::sql_type(local.type, local.modifier, local.collation);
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

LocalType without_domain(LocalType local) {
  local.type = call([&] { return getBaseTypeAndTypmod(local.type, &local.modifier); });
  return local;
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
  const std::string aside =
      sql_name(call([&] { return get_namespace_name(get_rel_namespace(table)); }),
               "asof_widening_" + std::to_string(table));
  const Text horizon =
      run_sql("SELECT horizon FROM asof.table_summary($1::regclass)", {name})[0][0];
  std::vector<Column> stored = columns_of(table);
  std::erase_if(stored, [](const Column& one) { return one.role == Role::kValid; });
  const std::string list = joined(stored, [](const Column& one) { return sql_name(one.name); });
  // Nobody's UPDATE or DELETE may come between the copy and the TRUNCATE.
  call([&] { LockRelationOid(table, AccessExclusiveLock); });
  run_sql("CREATE UNLOGGED TABLE " + aside + " AS SELECT " + list + " FROM " + name);
  run_sql("TRUNCATE " + name);
  alter(table, "ALTER COLUMN " + sql_name(column) + " TYPE " + sql_type(type));
  run_sql("INSERT INTO " + name + " (" + list + ") TABLE " + aside);
  run_sql("DROP TABLE " + aside);
  if (horizon) {
    run_sql("SELECT asof.prune($1::regclass, $2::bigint)", {name, horizon});
  }
}

// InvalidOid for a type if the column is missing.
LocalType stored_type(Oid table, const std::string& column) {
  LocalType stored{InvalidOid, -1, InvalidOid};
  if (const AttrNumber number = attribute_named(table, column); number != InvalidAttrNumber) {
    call([&] {
      get_atttypetypmodcoll(table, number, &stored.type, &stored.modifier, &stored.collation);
    });
    return without_domain(stored);
  }
  return stored;
}

// False if the stored values are not all values of the new type.
bool retype(Oid table, const std::string& column, const LocalType& wanted) {
  const AttrNumber number = attribute_named(table, column);
  const LocalType stored = stored_type(table, column);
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

void for_each_live_row(History& history, const FollowedTable& table, bool keys_only,
                       const std::function<void(RowWriter&, Values&)>& visit) {
  Values row(table.shape.columns.size());
  const std::string sql = live_rows_sql(history, table, keys_only);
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
void fill_in(History& history, const FollowedTable& table,
             const std::vector<const char*>& defaults) {
  Values parsed;
  history.writer(table).parse(defaults, parsed);
  for_each_live_row(history, table, false, [&](RowWriter& writer, Values& row) {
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

// Those that a user has dropped from the history table count as never followed.
void forget_lost_columns(FollowedTable& table) {
  std::erase_if(table.shape.columns, [&](const SourceColumn& column) {
    return attribute_named(table.history, column.name) == InvalidAttrNumber;
  });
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
  std::string name = source.name;
  if (is_taken(name)) {
    name =
        call([&] { return makeObjectName(source.schema.c_str(), source.name.c_str(), nullptr); });
    name = is_taken(name) ? unused_name(name, "new", is_taken) : name;
  }
  FollowedTable table{.shape = source};
  table.shape.columns = source.published_columns();
  const auto definition_of = [&](const SourceColumn& column) {
    const LocalType local = local_type_of(source, column);
    return sql_name(column.name) + " " + pg::sql_type(local.type, local.modifier, InvalidOid) +
           (column.key ? " OPTIONS (role 'key')" : "") + sql_collation(local.collation);
  };
  const std::string qualified = sql_name(schema, name);
  run_sql("CREATE FOREIGN TABLE " + qualified + " (" + joined(table.shape.columns, definition_of) +
          ", " + kCheckpointColumn + " bigint OPTIONS (role 'checkpoint'), " + kDeletedColumn +
          " boolean OPTIONS (role 'tombstone'), " + kValidColumn +
          " int8range OPTIONS (role 'valid')) SERVER asof OPTIONS (on_duplicate 'replace')");
  table.history = call(
      [&] { return get_relname_relid(name.c_str(), get_namespace_oid(schema.c_str(), false)); });
  run_sql(std::string("CREATE TRIGGER ") + kGuardTrigger + " BEFORE INSERT ON " + qualified +
          " EXECUTE FUNCTION asof.refuse_insert(" + sql_literal(schema) + ")");
  alter(table.history, std::string("ENABLE ALWAYS TRIGGER ") + kGuardTrigger);
  expose(table.history);
  history.note_change(history.tables().emplace_back(std::move(table)));
  return history.tables().back();
}

void release_history_table(Oid table) {
  if (OidIsValid(call([&] { return get_trigger_oid(table, kGuardTrigger, true); }))) {
    run_sql(std::string("DROP TRIGGER ") + kGuardTrigger + " ON " + sql_name_of(table));
  }
}

bool can_hold(const FollowedTable& table, const TableShape& source) {
  const auto keeps_its_type = [&](const SourceColumn& column) {
    const Oid stored = stored_type(table.history, table.shape.column(column.number)->name).type;
    const Oid wanted = without_domain(local_type_of(source, column)).type;
    return are_stored_alike(stored, wanted) || is_widening(stored, wanted);
  };
  return is_history_table(table.history) && has_same_key(table.shape, source.columns) &&
         std::ranges::all_of(source.columns, [&](const SourceColumn& column) {
           return !column.key || keeps_its_type(column);
         });
}

void retire(History& history, FollowedTable& table) {
  if (is_history_table(table.history)) {
    forget_lost_columns(table);
    end_all_keys(history, table);
    history.close_writer(table);
    release_history_table(table.history);
    alter(table.history, "RENAME TO " + sql_name(unused_name(relation_name(table.history),
                                                             retirement_suffix(history),
                                                             is_taken_in(history.job().id))));
  }
  history.forget(table);
}

void renumber(FollowedTable& table, const TableShape& source) {
  const std::vector<SourceColumn> published = source.published_columns();
  int16_t unmatched = 0;
  for (SourceColumn& column : table.shape.columns) {
    const auto found = std::ranges::find(published, column.name, &SourceColumn::name);
    column.number = found != published.end() ? found->number : --unmatched;
  }
  std::ranges::sort(table.shape.columns, {}, &SourceColumn::number);
}

void reshape(History& history, FollowedTable& table, std::vector<SourceColumn> columns,
             const TableShape& ahead, Leeway leeway) {
  TableShape& known = table.shape;
  history.writer(table);  // checks that the table is as it was left
  history.close_writer(table);
  if (!has_same_key(known, columns)) {
    throw key_changed(known);
  }
  rename_columns(history, table, columns);
  std::vector<const char*> defaults;
  for (SourceColumn& column : columns) {
    defaults.push_back(nullptr);
    const SourceColumn* old = known.column(column.number);
    column.incomplete = old != nullptr && old->incomplete;
    if (old != nullptr && old->type == column.type && old->type_name == column.type_name) {
      continue;
    }
    // The older rows hold NULL, which a domain might refuse, or replace with its default.
    const LocalType local = without_domain(local_type_of(known, column));
    if (old != nullptr && retype(table.history, column.name, local)) {
      continue;
    }
    if (old != nullptr && leeway == Leeway::kNone) {
      throw SqlError(ERRCODE_DATATYPE_MISMATCH, "column " + pg::quoted(column.name) + " of table " +
                                                    pg::quoted(known.full_name()) +
                                                    " was rewritten from type " + old->type_name +
                                                    " to " + column.type_name)
          .hint("Call asof.resync. It keeps the old values in a column of their own.");
    }
    set_column_aside(history, table.history, column.name);
    alter(table.history, "ADD COLUMN " + sql_name(column.name) + " " + sql_type(local));
    const SourceColumn* later = ahead.column(column.number);
    if (leeway == Leeway::kNone && later != nullptr && later->published) {
      column.incomplete = !are_older_values_known(known, ahead, *later);
      defaults.back() = !column.incomplete && later->missing ? later->missing->c_str() : nullptr;
    }
  }
  known.last_number = std::max(known.last_number, columns.back().number);
  known.columns = std::move(columns);
  history.note_change(table);
  if (std::ranges::any_of(defaults, std::identity())) {
    fill_in(history, table, defaults);
  }
}

void adopt(History& history, FollowedTable& table, const TableShape& source, Leeway leeway) {
  if (leeway == Leeway::kRecopying) {
    history.close_writer(table);
    forget_lost_columns(table);
  }
  reshape(history, table, source.published_columns(), source, leeway);
  history.close_writer(table);
  if (table.shape.name != source.name && !is_taken_in(history.job().id)(source.name)) {
    alter(table.history, "RENAME TO " + sql_name(source.name));
  }
  std::vector<SourceColumn> columns = std::move(table.shape.columns);
  table.shape = source;
  table.shape.columns = std::move(columns);
  table.published = true;
  history.note_change(table);
}

void relate_tables(History& history) {
  for (const FollowedTable& table : history.tables()) {
    std::vector<PinnedRelation> relations;
    for (const ForeignKey& key : table.shape.foreign_keys) {
      const FollowedTable* parent = history.find(key.parent);
      if (!table.published || parent == nullptr) {
        continue;
      }
      PinnedRelation relation{parent->history, {}, {}};
      for (const auto& [own, referenced] : key.columns) {
        if (table.shape.column(own) != nullptr && parent->shape.column(referenced) != nullptr) {
          relation.columns.push_back(table.shape.column(own)->name);
          relation.parent_columns.push_back(parent->shape.column(referenced)->name);
        }
      }
      if (relation.columns.size() == key.columns.size()) {
        relations.push_back(std::move(relation));
      }
    }
    set_pinned_relations(table.history, relations);
    for (const PinnedRelation& relation : relations) {
      if (is_index_wanted(table.history, relation.columns)) {
        run_sql("SELECT asof.create_index($1::regclass, ARRAY[" +
                    joined(relation.columns, sql_literal) + "])",
                {sql_name_of(table.history)});
      }
    }
  }
}

void end_all_keys(History& history, const FollowedTable& table) {
  for_each_live_row(history, table, true, [&](RowWriter& writer, Values& row) {
    writer.end_key(row, history.checkpoint());
  });
}

SqlError key_changed(const TableShape& table) {
  return SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "the key of table " + pg::quoted(table.full_name()) + " has changed")
      .hint(
          "Call asof.resync. If the key is still another, it renames the table's history and "
          "starts a new one.");
}

std::string live_rows_sql(History& history, const FollowedTable& table, bool keys_only) {
  history.writer(table);  // checks that the table is as it was left
  history.close_writer(table);
  const auto value_of = [&](const SourceColumn& column) {
    return keys_only && !column.key ? "NULL" : sql_name(column.name);
  };
  return "SELECT " + joined(table.shape.columns, value_of) + " FROM " + sql_name_of(table.history) +
         " WHERE " + kValidColumn + " @> " + std::to_string(history.checkpoint()) + "::bigint";
}

}  // namespace asof::pg
