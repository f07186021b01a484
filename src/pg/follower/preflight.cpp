#include "pg/follower/preflight.h"

#include "pg/expose/expose.h"
#include "pg/follower/secrets.h"
#include "pg/functions/result_rows.h"
#include "pg/jobs/job_table.h"
#include "pg/schema/catalog.h"
#include "pg/types/key_codec.h"

extern "C" {
#include "access/htup_details.h"
#include "parser/parse_type.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

using Verdict = std::optional<Problem>;
// Gets a check's name, its subject, its verdict, and a remark for when it has passed.
using Report =
    std::function<void(const char*, const std::string&, const Verdict&, const std::string&)>;

constexpr int kUnmet = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;

std::string column_title(const TableShape& table, const SourceColumn& column) {
  return "column " + pg::quoted(column.name) + " of table " + pg::quoted(table.full_name());
}

std::optional<LocalType> find_local_type(const SourceColumn& column) {
  const std::vector<Text> found =
      run_sql("SELECT to_regtype($1)::oid, to_regcollation(nullif($2, ''))::oid",
              {column.type_name, column.collation})[0];
  if (!found[0]) {
    return std::nullopt;
  }
  const auto oid_in = [](const Text& text) {
    return static_cast<Oid>(std::stoul(text.value_or("0")));
  };
  LocalType local{oid_in(found[0]), -1, oid_in(found[1])};
  call([&] {
    Oid ignored = InvalidOid;
    parseTypeString(column.type_name.c_str(), &ignored, &local.modifier, {});
  });
  return local;
}

Verdict column_problem(const TableShape& table, const SourceColumn& column,
                       const std::optional<LocalType>& local) {
  if (!local) {
    return Problem{ERRCODE_UNDEFINED_OBJECT,
                   "type " + column.type_name + ", which " + column_title(table, column) +
                       " has, does not exist in this database",
                   "Create the type here as it is at the source."};
  }
  for (const char* reserved : {kCheckpointColumn, kDeletedColumn, kValidColumn, kAtColumn}) {
    if (column.name == reserved) {
      return Problem{ERRCODE_DUPLICATE_COLUMN,
                     column_title(table, column) + " has a name that the history needs",
                     "Rename it, or leave it out of the publication with a column list."};
    }
  }
  if (column.key && !KeyCodec::supports(describe_type(local->type))) {
    return Problem{
        ERRCODE_FEATURE_NOT_SUPPORTED,
        "no usable key: " + column_title(table, column) + " has type " + column.type_name,
        "A key can be of bytea, text, varchar, uuid, an integer, boolean, date, a "
        "timestamp, numeric or an enum. Choose another with REPLICA IDENTITY USING INDEX."};
  }
  return std::nullopt;
}

Verdict columns_problem(const TableShape& table) {
  for (const SourceColumn& column : table.published_columns()) {
    if (Verdict problem = column_problem(table, column, find_local_type(column))) {
      return problem;
    }
  }
  return std::nullopt;
}

Verdict key_problem(const PublishedTable& table) {
  const TableShape& shape = table.shape;
  const std::string subject = "table " + pg::quoted(shape.full_name());
  if (std::ranges::none_of(shape.columns, &SourceColumn::key)) {
    return Problem{kUnmet, subject + " has no usable key",
                   "Give it a primary key that is not deferrable and a REPLICA IDENTITY other than "
                   "NOTHING, or leave it out of the publication."};
  }
  for (const SourceColumn& column : shape.columns) {
    if (column.key && !column.published) {
      return Problem{
          kUnmet,
          subject + " has no usable key: column " + pg::quoted(column.name) + " is not published",
          "Add it to the publication's column list. If it is generated, choose another "
          "key with REPLICA IDENTITY USING INDEX."};
    }
  }
  if (table.has_odd_part) {
    return Problem{kUnmet,
                   "a partition of " + subject + " is unlogged, or has another replica identity",
                   "Make every partition logged, and give it the table's REPLICA IDENTITY."};
  }
  return std::nullopt;
}

Verdict unless(bool holds, int sqlstate, std::string message, std::string hint) {
  return holds ? Verdict() : Problem{sqlstate, std::move(message), std::move(hint)};
}

void check_server(Source& source, const std::string& slot, const Report& report) {
  const Result facts = source.connection().query(
      "SELECT current_setting('wal_level'), current_user, rolsuper OR rolreplication,"
      "  current_setting('max_replication_slots')::int - (SELECT count(*) FROM "
      "pg_replication_slots),"
      "  current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication)"
      " FROM pg_roles WHERE rolname = current_user");
  const std::string role = facts.text(0, 1);
  report("wal_level", "",
         unless(facts.text(0, 0) == "logical", kUnmet,
                "the source's wal_level is " + facts.text(0, 0) + ", not logical",
                "Run ALTER SYSTEM SET wal_level = logical at the source, and restart it."),
         "");
  report("replication role", role,
         unless(facts.flag(0, 2), ERRCODE_INSUFFICIENT_PRIVILEGE,
                "role " + pg::quoted(role) + " may not start replication at the source",
                "Run ALTER ROLE " + sql_name(role) + " REPLICATION there."),
         "");
  report("free slot", "",
         unless(facts.number(0, 3) > 0, ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                "the source has no free replication slot",
                "Drop a slot that is not needed, or raise max_replication_slots there."),
         facts.text(0, 3) + " free");
  report("free WAL sender", "",
         unless(facts.number(0, 4) > 0, ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                "the source has no free WAL sender", "Raise max_wal_senders there."),
         facts.text(0, 4) + " free");
  if (const std::optional<SlotStatus> existing = source.slot(slot)) {
    report("slot", slot,
           unless(existing->usable, kUnmet,
                  "slot " + pg::quoted(slot) + " is not a sound pgoutput slot of that database",
                  "Name another, or leave the argument out."),
           "");
  }
}

void run_checks(Source& source, const std::string& slot, const Report& report) {
  check_server(source, slot, report);
  const Verdict publication = source.publication_problem();
  report("publication", source.publication(), publication, "");
  if (publication) {
    return;
  }
  source.refresh();
  for (const auto& [oid, table] : source.catalog()) {
    const std::string name = table.shape.full_name();
    report("key", name, key_problem(table), "");
    report("columns", name, columns_problem(table.shape),
           table.left_out.empty() ? "" : "generated, and so left out: " + table.left_out);
    report("privileges", name,
           unless(table.readable, ERRCODE_INSUFFICIENT_PRIVILEGE,
                  "the source's role cannot read all of table " + pg::quoted(name),
                  "Grant it SELECT on the table and USAGE on the schema, and BYPASSRLS if the "
                  "table has row security."),
           "");
  }
}

void throw_if(const Verdict& problem) {
  if (problem) {
    throw problem->error();
  }
}

Datum list_checks(FunctionCallInfo fcinfo) {
  const std::string conninfo = required_text(fcinfo, 0, "conninfo");
  const std::string publication = required_text(fcinfo, 1, "publication");
  ResultRows rows(fcinfo);
  const auto datum = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text_datum(text));
  };
  const Report report = [&](const char* name, const std::string& subject, const Verdict& problem,
                            const std::string& remark) {
    rows.add({datum(name), datum(subject), BoolGetDatum(!problem),
              datum(problem ? problem->message : remark), datum(problem ? problem->hint : "")});
  };
  std::optional<Source> source;
  try {
    source.emplace(login_for(conninfo), publication);
  } catch (const Unreachable& error) {
    report("connection", "", Problem{0, error.what(), Unreachable::kHint}, "");
    return 0;
  }
  report("connection", source->identity().database, std::nullopt, "");
  run_checks(*source, "", report);
  return 0;
}

}  // namespace

LocalType local_type_of(const TableShape& table, const SourceColumn& column) {
  const std::optional<LocalType> local = find_local_type(column);
  throw_if(column_problem(table, column, local));
  return local.value_or(LocalType());
}

void require_trusted_owner(Oid table) {
  const Oid owner = relation_owner(table);
  if (!call([&] { return has_privs_of_role(owner, GetUserId()); })) {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                   "table " + sql_name_of(table) + " belongs to a role that lacks the job's rights")
        .hint("Give it back to the job's owner, and GRANT the other role what it needs.");
  }
}

void require_trusted_schema(const std::string& name) {
  const TextRows trusted = run_sql(
      "SELECT FROM pg_namespace, pg_database WHERE nspname = $1 AND datname = current_database()"
      " AND pg_has_role(CASE nspowner WHEN 'pg_database_owner'::regrole THEN datdba"
      "                 ELSE nspowner END, current_user, 'USAGE')",
      {name});
  if (trusted.empty()) {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                   "schema " + pg::quoted(name) + " belongs to a role that lacks the job's rights")
        .hint("Choose another job id, or start the job as the schema's owner.");
  }
}

void check_table(const PublishedTable& table) {
  throw_if(key_problem(table));
  throw_if(columns_problem(table.shape));
}

SourceIdentity check_source(const std::string& conninfo, const std::string& publication,
                            const std::string& slot, bool& slot_exists) {
  Source source(login_for(conninfo), publication);
  run_checks(source, slot,
             [](const char*, const std::string&, const Verdict& problem, const std::string&) {
               throw_if(problem);
             });
  slot_exists = source.slot(slot).has_value();
  return source.identity();
}

}  // namespace asof::pg

ASOF_SQL_FUNCTION_WITH_SECRET(asof_check_source, "SELECT asof.check_source(...)") {
  return asof::pg::list_checks(fcinfo);
}
