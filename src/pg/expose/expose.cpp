#include "pg/expose/expose.h"

#include <map>

#include "pg/expose/definitions.h"
#include "pg/expose/grants.h"
#include "pg/expose/smart_comments.h"
#include "pg/functions/access.h"
#include "pg/jobs/statements.h"
#include "pg/schema/catalog.h"
#include "pg/schema/definition.h"

extern "C" {
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

Oid relation_beside(Oid table, const char* suffix) {
  const std::string name = derived_name(relation_name(table), suffix);
  return call([&] { return get_relname_relid(name.c_str(), get_rel_namespace(table)); });
}

void give_to_owner_of(Oid table, const std::string& object) {
  const Oid owner = relation_owner(table);
  run_sql("ALTER " + object + " OWNER TO " +
          sql_name(call([&] { return GetUserNameFromId(owner, false); })));
}

}  // namespace

// What users may have given the view and the functions, which outlives their being made anew.
struct Exposure::Additions {
  std::map<std::string, Grants> grants;  // by suffix, as are the comments
  std::map<std::string, std::string> comments = {
      {suffix::kView, "A row as of the checkpoint in _at."},
      {suffix::kAt,
       "@filterable\n@sortable\n@behavior +filter +order\nThe rows that were live at a "
       "checkpoint."},
      {suffix::kGetMany,
       "A row for each key at its own checkpoint, in order, with NULLs for a miss."},
      {suffix::kDiff, "The keys whose live rows differ between two checkpoints."}};
  std::map<std::string, std::string> column_comments;  // the view's
  Oid owner = InvalidOid;

  void grant(const char* suffix, const std::string& object) const {
    if (const auto found = grants.find(suffix); found != grants.end()) {
      found->second.apply_to(object);
    }
  }
};

Exposure::Exposure(Oid table, Oid view)
    : table_(table),
      view_(view),
      owner_(relation_owner(table)),
      schema_(schema_name_of(table)),
      name_(relation_name(table)) {}

std::optional<Exposure> Exposure::of(Oid table) {
  if (!is_history_table(table)) {
    return std::nullopt;
  }
  const Oid view = relation_beside(table, suffix::kView);
  // Given to the table's owner, the rules of a stranger's view would act with that owner's rights.
  const Oid view_owner = relation_owner(view);
  const Oid owner = relation_owner(table);
  const bool is_ours =
      OidIsValid(view_owner) && call([&] { return has_privs_of_role(view_owner, owner); }) &&
      run_sql(
          "SELECT bool_or(c.oid = $2::oid) AND"
          "       bool_or(c.relnamespace = 'asof'::regnamespace AND c.relname LIKE 'every%')"
          " FROM pg_rewrite r JOIN pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid"
          " JOIN pg_class c ON d.refclassid = c.tableoid AND d.refobjid = c.oid"
          " WHERE r.ev_class = $1::oid",
          {std::to_string(view), std::to_string(table)})[0][0] == "t";
  return is_ours ? std::optional(Exposure(table, view)) : std::nullopt;
}

std::optional<Exposure> Exposure::of_table_or_view(Oid relid) {
  if (!relation_name(relid).ends_with(suffix::kView) || is_history_table(relid)) {
    return of(relid);
  }
  for (const std::vector<Text>& row :
       run_sql("SELECT DISTINCT d.refobjid FROM pg_rewrite r JOIN pg_depend d"
               " ON d.classid = r.tableoid AND d.objid = r.oid"
               " WHERE r.ev_class = $1::oid AND d.refclassid = 'pg_class'::regclass",
               {std::to_string(relid)})) {
    if (std::optional<Exposure> exposure = of(std::stoul(row[0].value_or("0")));
        exposure && exposure->view_ == relid) {
      return exposure;
    }
  }
  return std::nullopt;
}

std::vector<std::string> Exposure::functions(const char* suffix, bool with_definers) const {
  std::vector<std::string> signatures;
  for (const std::vector<Text>& row : run_sql(
           "SELECT oid::regprocedure FROM pg_proc WHERE pronamespace = $1::regnamespace"
           " AND proname = $2::name AND starts_with(prosrc, $3) AND ($4::bool OR NOT prosecdef)"
           " AND (pg_has_role(proowner, $5::oid, 'USAGE') OR pg_has_role(proowner, $6::oid, "
           "'USAGE'))",
           {sql_name(schema_), derived_name(name_, suffix), kBodyMark, with_definers ? "t" : "f",
            std::to_string(owner_), std::to_string(relation_owner(table_))})) {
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

Exposure::Additions Exposure::additions() const {
  Additions found;
  found.owner = owner_;
  found.grants.try_emplace(suffix::kView, Grants::kView, sql_name_of(view_));
  found.comments[suffix::kView] = comment_on(view_);
  for (const Column& column : columns_of(view_)) {
    found.column_comments[column.name] = comment_on(view_, column.attnum);
  }
  for (const char* suffix : {suffix::kAt, suffix::kGetMany, suffix::kDiff}) {
    for (const std::string& function : functions(suffix)) {
      found.grants.try_emplace(suffix, Grants::kFunction, function);
      found.comments[suffix] =
          run_sql("SELECT obj_description($1::regprocedure, 'pg_proc')", {function})[0][0].value_or(
              "");
    }
  }
  return found;
}

void Exposure::define(Oid table, const Definitions& sql, const std::string& verb,
                      const Additions& additions) {
  const std::string view = sql.qualified(suffix::kView);
  // The view adds no right: its reader needs SELECT on the table.
  run_sql(verb + " VIEW " + view + " WITH (security_invoker) AS " + sql.view_query());
  if (verb == "CREATE") {
    run_sql("GRANT SELECT ON " + view + " TO PUBLIC");
    additions.grant(suffix::kView, view);
  }
  give_to_owner_of(table, "VIEW " + view);

  Exposure made(table, relation_beside(table, suffix::kView));
  made.owner_ = additions.owner;
  set_comment(made.view_, 0, additions.comments.at(suffix::kView));
  made.tag(made.view_);
  made.tag(table);
  for (const Column& column : columns_of(made.view_)) {
    if (const auto kept = additions.column_comments.find(column.name);
        kept != additions.column_comments.end()) {
      set_comment(made.view_, column.attnum, kept->second);
    } else {
      made.copy_column_comment(column.name);
    }
  }

  if (sql.has_composite_key()) {
    run_sql("CREATE TYPE " + sql.qualified(suffix::kKeyType) + " AS " + sql.key_type());
    give_to_owner_of(table, "TYPE " + sql.qualified(suffix::kKeyType));
  }
  const auto define_function = [&](const std::string& how, const char* suffix,
                                   const std::string& definition) {
    run_sql(how + " FUNCTION " + sql.qualified(suffix) + definition);
    for (const std::string& function : made.functions(suffix, false)) {
      run_sql("COMMENT ON FUNCTION " + function + " IS " +
              sql_literal(additions.comments.at(suffix)));
      additions.grant(suffix, function);
      give_to_owner_of(table, "FUNCTION " + function);
    }
  };
  define_function(verb, suffix::kAt, sql.at_function());
  define_function("CREATE", suffix::kGetMany, sql.get_many_function());
  define_function(verb, suffix::kDiff, sql.diff_function());
}

void Exposure::tag(Oid relid) const {
  const Definitions sql(table_);
  if (relid == table_) {
    tag_table(table_, sql.table_key());
  } else {
    tag_pinned_view(view_, sql.view_key());
  }
}

void Exposure::copy_column_comment(const std::string& name) const {
  const auto number_in = [&](Oid relid) {
    return call([&] { return get_attnum(relid, name.c_str()); });
  };
  if (number_in(table_) > 0 && number_in(view_) > 0) {
    set_comment(view_, number_in(view_), comment_on(table_, number_in(table_)));
  }
}

void Exposure::follow_table(bool cascade) const {
  Definitions sql(table_);
  const Additions kept = additions();
  if (!sql.is_exposable()) {
    drop(cascade);
  } else if (sql.extend(view_)) {
    // In place, so that users' views stay.
    drop_loader("");
    move();
    define(table_, sql, "CREATE OR REPLACE", kept);
  } else {
    drop(cascade);
    define(table_, sql, "CREATE", kept);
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
    Exposure::define(table, sql, "CREATE", {});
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
      lines.push_back(list(relation.columns) + " references " + sql_name_of(parent->view()) + " " +
                      list(relation.parent_columns));
    }
  }
  if (const std::optional<Exposure> exposure = Exposure::of(table)) {
    set_tags(exposure->view(), "@foreignKey", lines);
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
