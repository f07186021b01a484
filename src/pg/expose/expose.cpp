#include "pg/expose/expose.h"

#include <sstream>

#include "pg/expose/definitions.h"
#include "pg/functions/access.h"
#include "pg/jobs/statements.h"
#include "pg/schema/catalog.h"
#include "pg/schema/definition.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_class_d.h"
#include "commands/comment.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

// PostGraphile reads @omit up to version 4, and @behavior from version 5.
const std::vector<std::string> kReadOnlyTags = {"@omit create,update,delete",
                                                "@behavior -insert -update -delete"};
const std::vector<std::string> kViewTags = {
    "@omit create,update,delete,all",
    "@behavior -insert -update -delete -query:resource:connection -query:resource:list"};

std::string comment_on(Oid relid) {
  const char* comment = call([&] { return GetComment(relid, RelationRelationId, 0); });
  return comment != nullptr ? comment : "";
}

void set_comment(Oid relid, const std::string& comment) {
  if (comment != comment_on(relid)) {
    const bool is_view = call([&] { return get_rel_relkind(relid); }) == RELKIND_VIEW;
    run_sql((is_view ? "COMMENT ON VIEW " : "COMMENT ON FOREIGN TABLE ") + sql_name_of(relid) +
            " IS " + sql_literal(comment));
  }
}

// Smart comments come first, a line each. The comment's other lines stay.
std::string with_tags(const std::string& comment, const std::string& tag,
                      std::vector<std::string> lines) {
  std::istringstream old(comment);
  for (std::string line; std::getline(old, line);) {
    if (!line.starts_with(tag + " ")) {
      lines.push_back(line);
    }
  }
  return joined(lines, std::identity(), "\n");
}

// Leaves a tag that the user has set.
std::string with_default_tags(std::string comment, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    const std::string tag = line.substr(0, line.find(' '));
    if (comment.find(tag) == std::string::npos) {
      comment = with_tags(comment, tag, {line});
    }
  }
  return comment;
}

Oid relation_beside(Oid table, const char* suffix) {
  const std::string name = derived_name(relation_name(table), suffix);
  return call([&] { return get_relname_relid(name.c_str(), get_rel_namespace(table)); });
}

void give_to_owner_of(Oid table, const std::string& object) {
  const Oid owner = relation_owner(table);
  run_sql("ALTER " + object + " OWNER TO " +
          sql_name(call([&] { return GetUserNameFromId(owner, false); })));
}

void define_function(Oid table, const std::string& verb, const std::string& name,
                     const std::string& definition, const std::string& comment) {
  run_sql(verb + " FUNCTION " + name + definition);
  const std::string function =
      "FUNCTION " + name + definition.substr(0, definition.find(" RETURNS "));
  run_sql("COMMENT ON " + function + " IS " + sql_literal(comment));
  give_to_owner_of(table, function);
}

// What `verb` does not replace has been dropped.
void define(Oid table, const Definitions& sql, const std::string& verb,
            const std::string& comment) {
  const std::string view = sql.qualified(suffix::kView);
  // The view adds no right: its reader needs SELECT on the table.
  run_sql(verb + " VIEW " + view + " WITH (security_invoker) AS " + sql.view_query());
  if (verb == "CREATE") {
    run_sql("GRANT SELECT ON " + view + " TO PUBLIC");
  }
  give_to_owner_of(table, "VIEW " + view);
  set_comment(relation_beside(table, suffix::kView),
              with_tags(with_default_tags(comment, kViewTags), "@primaryKey",
                        {"@primaryKey " + sql.key_list()}));
  set_comment(table, with_default_tags(comment_on(table), kReadOnlyTags));

  if (sql.has_composite_key()) {
    run_sql("CREATE TYPE " + sql.qualified(suffix::kKeyType) + " AS " + sql.key_type());
    give_to_owner_of(table, "TYPE " + sql.qualified(suffix::kKeyType));
  }
  define_function(table, verb, sql.qualified(suffix::kAt), sql.at_function(),
                  "@filterable\n@sortable\nThe rows that were live at a checkpoint.");
  define_function(table, "CREATE", sql.qualified(suffix::kGetMany), sql.get_many_function(),
                  "A row for each key at its own checkpoint, in order, with NULLs for a miss.");
  define_function(table, verb, sql.qualified(suffix::kDiff), sql.diff_function(),
                  "The keys whose live rows differ between two checkpoints.");
}

}  // namespace

Exposure::Exposure(Oid table, Oid view)
    : table_(table), view_(view), schema_(schema_name_of(table)), name_(relation_name(table)) {}

std::optional<Exposure> Exposure::of(Oid table) {
  if (!is_history_table(table)) {
    return std::nullopt;
  }
  const Oid view = relation_beside(table, suffix::kView);
  const bool is_ours =
      OidIsValid(view) &&
      run_sql(
          "SELECT bool_or(c.oid = $2::oid) AND"
          "       bool_or(c.relnamespace = 'asof'::regnamespace AND c.relname LIKE 'every%')"
          " FROM pg_rewrite r JOIN pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid"
          " JOIN pg_class c ON d.refclassid = c.tableoid AND d.refobjid = c.oid"
          " WHERE r.ev_class = $1::oid",
          {std::to_string(view), std::to_string(table)})[0][0] == "t";
  return is_ours ? std::optional(Exposure(table, view)) : std::nullopt;
}

std::vector<std::string> Exposure::functions(const char* suffix) const {
  std::vector<std::string> signatures;
  for (const std::vector<Text>& row :
       run_sql("SELECT oid::regprocedure FROM pg_proc WHERE pronamespace = $1::regnamespace"
               " AND proname = $2::name AND starts_with(prosrc, $3)",
               {sql_name(schema_), derived_name(name_, suffix), kBodyMark})) {
    signatures.push_back(row[0].value_or(""));
  }
  return signatures;
}

void Exposure::drop_loader(const char* behavior) const {
  const std::string key_type = sql_name(schema_, derived_name(name_, suffix::kKeyType));
  for (const std::string& function : functions(suffix::kGetMany)) {
    run_sql("DROP FUNCTION " + function + behavior);
    if (function.ends_with("[])") && function.find("(" + key_type + "[]") != std::string::npos) {
      run_sql("DROP TYPE " + key_type + behavior);
    }
  }
}

void Exposure::drop(bool cascade) const {
  const char* behavior = cascade ? " CASCADE" : "";
  drop_loader(behavior);
  for (const char* suffix : {suffix::kAt, suffix::kDiff}) {
    for (const std::string& function : functions(suffix)) {
      run_sql("DROP FUNCTION " + function + behavior);
    }
  }
  run_sql("DROP VIEW " + sql_name_of(view_) + behavior);
}

void Exposure::release_columns() const {
  run_sql("CREATE OR REPLACE VIEW " + sql_name_of(view_) + " AS " +
          Definitions(table_).placeholder_query(view_));
}

void Exposure::rename_column(const std::string& from, const std::string& to) const {
  run_sql("ALTER VIEW " + sql_name_of(view_) + " RENAME COLUMN " + sql_name(from) + " TO " +
          sql_name(to));
}

// One command changes the table's name or its schema, never both.
void Exposure::move() const {
  const std::string schema = schema_name_of(table_);
  const std::string name = relation_name(table_);
  if (schema == schema_ && name == name_) {
    return;
  }
  const auto action = [&](const char* suffix) {
    return schema != schema_ ? " SET SCHEMA " + sql_name(schema)
                             : " RENAME TO " + sql_name(derived_name(name, suffix));
  };
  for (const char* suffix : {suffix::kAt, suffix::kDiff}) {
    for (const std::string& function : functions(suffix)) {
      run_sql("ALTER FUNCTION " + function + action(suffix));
    }
  }
  run_sql("ALTER VIEW " + sql_name_of(view_) + action(suffix::kView));
}

void Exposure::follow_table() const {
  Definitions sql(table_);
  const std::string comment = comment_on(view_);
  if (!sql.is_exposable()) {
    drop(false);
  } else if (sql.extend(view_)) {
    // In place, so that grants and users' views stay.
    drop_loader("");
    move();
    define(table_, sql, "CREATE OR REPLACE", comment);
  } else {
    drop(false);
    define(table_, sql, "CREATE", comment);
  }
}

void expose(Oid table) {
  // Keeps out ALTER, and another call of this, but no reader or writer.
  call([&] { LockRelationOid(table, ShareUpdateExclusiveLock); });
  const Definitions sql(table);
  if (!sql.is_exposable()) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "cannot expose history table " + pg::quoted(relation_name(table)))
        .hint("It needs a column with the role valid, and none named _at.");
  }
  if (const std::optional<Exposure> existing = Exposure::of(table)) {
    existing->follow_table();
  } else {
    // It does not depend on the view, so a CASCADE may have left it behind.
    Exposure(table, InvalidOid).drop_loader("");
    define(table, sql, "CREATE", "A row as of the checkpoint in _at.");
  }
}

bool is_free_to_expose(Oid schema, const std::string& name) {
  return run_sql(
             "SELECT FROM pg_class WHERE relnamespace = $1::oid AND relname IN ($2, $3)"
             " UNION ALL SELECT FROM pg_type"
             " WHERE typnamespace = $1::oid AND typname IN ($2, $3) AND typelem = 0",
             {std::to_string(schema), name, derived_name(name, suffix::kView)})
      .empty();
}

void set_pinned_relations(Oid table, const std::vector<PinnedRelation>& relations) {
  const auto list = [](const std::vector<std::string>& columns) {
    return std::string("(") + kAtColumn + "," +
           joined(
               columns, [](const std::string& name) { return sql_name(name); }, ",") +
           ")";
  };
  std::vector<std::string> lines;
  for (const PinnedRelation& relation : relations) {
    if (const std::optional<Exposure> parent = Exposure::of(relation.parent)) {
      lines.push_back("@foreignKey " + list(relation.columns) + " references " +
                      sql_name_of(parent->view()) + " " + list(relation.parent_columns));
    }
  }
  if (const std::optional<Exposure> exposure = Exposure::of(table)) {
    set_comment(exposure->view(), with_tags(comment_on(exposure->view()), "@foreignKey", lines));
  }
}

}  // namespace asof::pg

using namespace asof::pg;

ASOF_SQL_FUNCTION(asof_expose) {
  close_history_table(open_history_table(PG_GETARG_OID(0), Access::kOwn));
  expose(PG_GETARG_OID(0));
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_unexpose) {
  close_history_table(open_history_table(PG_GETARG_OID(0), Access::kOwn));
  if (const std::optional<Exposure> exposure = Exposure::of(PG_GETARG_OID(0))) {
    exposure->drop(false);
  }
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_check_lengths) {
  const auto length_of = [&](int n) {
    return call([&] {
      const ArrayType* array = PG_GETARG_ARRAYTYPE_P(n);
      return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
    });
  };
  if (length_of(0) != length_of(1)) {
    throw SqlError(ERRCODE_ARRAY_SUBSCRIPT_ERROR, "there are " + std::to_string(length_of(0)) +
                                                      " keys but " + std::to_string(length_of(1)) +
                                                      " checkpoints")
        .hint("Pass a checkpoint for each key, as array_fill can make them.");
  }
  PG_RETURN_BOOL(true);
}
