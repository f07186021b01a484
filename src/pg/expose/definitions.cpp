// The bodies name arguments by number, since a column may hide a name, and qualify everything,
// since SET search_path would stop inlining, as STRICT would.
#include "pg/expose/definitions.h"

#include "pg/expose/expose.h"
#include "pg/jobs/statements.h"
#include "pg/schema/catalog.h"

extern "C" {
#include "commands/defrem.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

Oid base_type(Oid type) {
  return call([&] { return getBaseType(type); });
}

// Without its modifier, which can then change in the table alone.
std::string type_of(const Column& column) { return sql_type(column.type, -1, InvalidOid); }

std::string declaration_of(const Column& column) {
  return sql_name(column.name) + " " + type_of(column);
}

std::string function_body(const std::string& result, const std::string& query) {
  return " RETURNS " + result + " LANGUAGE sql STABLE PARALLEL RESTRICTED AS " +
         sql_literal(kBodyMark + query);
}

// A domain over an enum has no operators.
std::string comparable(const std::string& value, const Column& column) {
  const Oid base = base_type(column.type);
  return base == column.type ? value : value + "::" + sql_type(base, -1, InvalidOid);
}

std::string tag_list(const std::vector<Column>& columns) {
  return joined(
      columns, [](const Column& column) { return sql_name(column.name); }, ",");
}

}  // namespace

std::string derived_name(const std::string& table, const char* suffix) {
  return call([&] { return makeObjectName(table.c_str(), nullptr, suffix); });
}

std::string schema_name_of(Oid relid) {
  return call([&] { return get_namespace_name(get_rel_namespace(relid)); });
}

Definitions::Definitions(Oid table) : table_(table), columns_(columns_of(table)) {
  for (const Column& column : columns_) {
    if (column.role == Role::kKey) {
      keys_.push_back(column);
    } else if (column.role == Role::kCheckpoint) {
      checkpoint_ = column;
    } else if (column.role == Role::kValid) {
      valid_ = sql_name(column.name);
    }
  }
  if (checkpoint_) {
    const Oid type = base_type(checkpoint_->type);
    checkpoint_type_ = sql_type(type, -1, InvalidOid);
    columns_.push_back({InvalidAttrNumber, kAtColumn, type, InvalidOid, Role::kNone, 0, {}});
  }
}

bool Definitions::is_exposable() const {
  return !keys_.empty() && checkpoint_ && !valid_.empty() &&
         std::ranges::count(columns_, kAtColumn, &Column::name) == 1;
}

bool Definitions::extend(Oid view) {
  std::vector<Column> ordered = columns_;
  auto next = ordered.begin();
  for (const Column& old : columns_of(view)) {
    const auto found = std::ranges::find(next, ordered.end(), old.name, &Column::name);
    if (found == ordered.end() || found->type != old.type || found->collation != old.collation) {
      return false;
    }
    std::rotate(next++, found, found + 1);
  }
  columns_ = std::move(ordered);
  return true;
}

std::string Definitions::qualified(const char* suffix) const {
  return sql_name(schema_name_of(table_), derived_name(relation_name(table_), suffix));
}

std::string Definitions::table_key() const {
  std::vector<Column> key = keys_;
  key.push_back(checkpoint_.value());
  if (const Column* version = find_role(columns_, Role::kVersion)) {
    key.push_back(*version);
  }
  return tag_list(key);
}

std::string Definitions::view_key() const { return kAtColumn + ("," + tag_list(keys_)); }

std::string Definitions::row_of(const std::string& alias, const std::string& at) const {
  return joined(columns_, [&](const Column& column) {
    if (column.attnum == InvalidAttrNumber) {
      return at;
    }
    const int32 modifier = call([&] {
      Oid ignored = InvalidOid;
      int32 found = -1;
      get_atttypetypmodcoll(table_, column.attnum, &ignored, &found, &ignored);
      return found;
    });
    return alias + "." + sql_name(column.name) + (modifier != -1 ? "::" + type_of(column) : "");
  });
}

// With `wanted`, whose columns k<number> are a key.
std::string Definitions::live_join(const std::string& alias, const std::string& at) const {
  const auto match = [&](const Column& key) {
    return comparable(alias + "." + sql_name(key.name), key) + " OPERATOR(pg_catalog.=) " +
           comparable("wanted.k" + std::to_string(key.attnum), key);
  };
  return " LEFT JOIN " + sql_name_of(table_) + " " + alias + " ON " +
         joined(keys_, match, " AND ") + " AND " + alias + "." + valid_ +
         " OPERATOR(pg_catalog.@>) " + at;
}

std::string Definitions::checkpoints_table() const {
  const Oid type = base_type(checkpoint_.value().type);
  return "asof.every_" +
         run_sql("SELECT typname FROM pg_type WHERE oid = $1::oid", {std::to_string(type)})[0][0]
             .value_or("");
}

std::string Definitions::horizon_check(const std::string& at) const {
  return "asof.check_horizon(" + sql_literal(sql_name_of(table_)) + ", " + at + ")";
}

// The check is part of the checkpoint, so that it is made even when the scan finds no row.
std::string Definitions::view_query() const {
  return "SELECT " + row_of("t", std::string("c.checkpoint AS ") + kAtColumn) + " FROM " +
         checkpoints_table() + " c JOIN " + sql_name_of(table_) + " t ON t." + valid_ +
         " @> CASE WHEN " + horizon_check("c.checkpoint") + " THEN c.checkpoint END";
}

std::string Definitions::placeholder_query(Oid view) const {
  return "SELECT " + joined(columns_of(view), [](const Column& column) {
           return "NULL::" + type_of(column) + sql_collation(column.collation) + " AS " +
                  sql_name(column.name);
         });
}

std::string Definitions::key_type() const { return "(" + joined(keys_, declaration_of) + ")"; }

std::string Definitions::at_function() const {
  return "(checkpoint " + checkpoint_type_ + ")" +
         function_body("SETOF " + qualified(suffix::kView),
                       "SELECT " + row_of("t", "$1") + " FROM " + sql_name_of(table_) +
                           " t WHERE t." + valid_ + " OPERATOR(pg_catalog.@>) $1");
}

std::string Definitions::get_many_function() const {
  const std::string key = has_composite_key() ? qualified(suffix::kKeyType)
                                              : sql_type(base_type(keys_[0].type), -1, InvalidOid);
  std::string ordinal = "ordinal";
  while (std::ranges::count(columns_, ordinal, &Column::name) > 0) {
    ordinal.insert(0, "_");
  }
  const std::string key_columns =
      joined(keys_, [](const Column& part) { return "k" + std::to_string(part.attnum); });
  return "(keys " + key + "[], checkpoints " + checkpoint_type_ + "[])" +
         function_body(
             "TABLE (" + ordinal + " bigint, " + joined(columns_, declaration_of) + ")",
             "SELECT wanted.n, " +
                 row_of("t", "CASE WHEN t." + sql_name(keys_[0].name) +
                                 " IS NOT NULL THEN wanted.at END") +
                 " FROM ROWS FROM (pg_catalog.unnest($1), pg_catalog.unnest($2)) WITH ORDINALITY "
                 "wanted (" +
                 key_columns + ", at, n)" + live_join("t", "wanted.at") +
                 " WHERE asof.check_lengths($1, $2) AND " +
                 horizon_check("(SELECT pg_catalog.min(c) FROM pg_catalog.unnest($2) c)") +
                 " ORDER BY wanted.n");
}

// Only a key with a row between the two checkpoints can differ.
std::string Definitions::diff_function() const {
  const std::string view = qualified(suffix::kView);
  const std::string checkpoint = "t." + sql_name(checkpoint_.value().name);
  const auto is_live = [&](const std::string& alias) {
    return alias + "." + sql_name(keys_[0].name) + " IS NOT NULL";
  };
  const auto row = [&](const std::string& alias, const char* at) {
    return "CASE WHEN " + is_live(alias) + " THEN ROW(" + row_of(alias, at) + ")::" + view + " END";
  };
  std::vector<Column> values = columns_;
  std::erase_if(values, [](const Column& column) {
    return column.attnum == InvalidAttrNumber ||
           (column.role != Role::kNone && column.role != Role::kKey &&
            column.role != Role::kTombstoneIfNull);
  });
  const auto values_in = [&](const std::string& alias) {
    return "ROW(" +
           joined(values, [&](const Column& one) { return alias + "." + sql_name(one.name); }) +
           ")";
  };
  const auto wanted_key = [](const Column& key) { return "wanted.k" + std::to_string(key.attnum); };
  const auto changed_key = [](const Column& key) {
    return "t." + sql_name(key.name) + " AS k" + std::to_string(key.attnum);
  };
  return "(from_checkpoint " + checkpoint_type_ + ", to_checkpoint " + checkpoint_type_ + ")" +
         function_body("TABLE (op text, \"old\" " + view + ", \"new\" " + view + ")",
                       "SELECT CASE WHEN NOT " + is_live("a") + " THEN 'insert' WHEN " +
                           is_live("b") + " THEN 'update' ELSE 'delete' END, " + row("a", "$1") +
                           ", " + row("b", "$2") + " FROM (SELECT DISTINCT " +
                           joined(keys_, changed_key) + " FROM " + sql_name_of(table_) +
                           " t WHERE " + checkpoint + " OPERATOR(pg_catalog.>) LEAST($1, $2) AND " +
                           checkpoint + " OPERATOR(pg_catalog.<=) GREATEST($1, $2)) wanted" +
                           live_join("a", "$1") + live_join("b", "$2") + " WHERE " +
                           horizon_check("LEAST($1, $2)") + " AND pg_catalog.record_image_ne(" +
                           values_in("a") + ", " + values_in("b") + ") ORDER BY " +
                           joined(keys_, wanted_key));
}

}  // namespace asof::pg
