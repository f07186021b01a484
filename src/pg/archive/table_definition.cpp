// Between the catalogs and an ArchivedTable.
#include "pg/archive/archived_table.h"
#include "pg/jobs/statements.h"
#include "pg/schema/column_upkeep.h"
#include "pg/types/value_codec.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_type_d.h"
#include "parser/parser.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace asof::pg {
namespace {

using Source = ArchivedColumn::Source;

void add_signatures(Oid type, const std::string& path, std::map<std::string, uint64_t>& all) {
  all[path] = ValueCodec(type, Shape()).signature();
  TypeInfo info = describe_type(type);
  while (OidIsValid(info.element)) {
    info = describe_type(info.element);
  }
  for (const TypeMember& member : members_of(info)) {
    if (OidIsValid(member.type)) {
      add_signatures(member.type, path + '.' + pg::quoted(member.name), all);
    } else {
      all[path + " label " + pg::quoted(member.name)] = 0;
    }
  }
}

std::map<std::string, uint64_t> signatures_of(const std::string& column, Oid type) {
  std::map<std::string, uint64_t> all;
  add_signatures(type, pg::quoted(column), all);
  return all;
}

std::string expression_text(Relation table, const char* tree) {
  return call([&] {
    List* context = deparse_context_for(RelationGetRelationName(table), RelationGetRelid(table));
    return deparse_expression(static_cast<Node*>(stringToNode(tree)), context, false, false);
  });
}

// Nothing for a type that an identity column cannot have.
std::optional<int64_t> largest_identity(Oid type) {
  switch (type) {
    case INT2OID:
      return INT16_MAX;
    case INT4OID:
      return INT32_MAX;
    case INT8OID:
      return INT64_MAX;
    default:
      return std::nullopt;
  }
}

// A sequence that the column owns and draws from goes with the table, if an identity can stand in
// for it. An identity's bounds must lie within its column's type.
void describe_sequence(Relation table, const FormData_pg_attribute& attribute,
                       ArchivedColumn& column) {
  const std::optional<int64_t> largest = largest_identity(attribute.atttypid);
  if (!largest) {
    return;
  }
  const TextRows rows = run_sql(
      "SELECT greatest(seqmin, -$4::bigint - 1), least(seqmax, $4::bigint), seqstart, seqincrement,"
      "       seqcycle::int, seqrelid::regclass"
      " FROM pg_sequence"
      " WHERE seqrelid = pg_get_serial_sequence($1, $2)::regclass"
      "   AND $3 IN ('', format('nextval(%L::regclass)', seqrelid::regclass))"
      "   AND seqmin < $4::bigint AND seqmax >= -$4::bigint",
      {sql_name_of(RelationGetRelid(table)), column.name, column.expression,
       std::to_string(*largest)});
  const auto number = [](const Text& text) -> int64_t { return std::stoll(text.value_or("0")); };
  for (const std::vector<Text>& row : rows) {
    const int64_t min = number(row[0]);
    const int64_t max = number(row[1]);
    // pg_sequence_last_value() hides where a restarted sequence stands.
    const TextRows state = run_sql("SELECT last_value, is_called::int FROM " + row[5].value_or(""));
    column.sequence = {.start = std::clamp(number(row[2]), min, max),
                       .increment = number(row[3]),
                       .min = min,
                       .max = max,
                       .last = std::clamp(number(state[0][0]), min, max),
                       .was_used = number(state[0][1]) != 0,
                       .cycles = number(row[4]) != 0};
    column.source = attribute.attidentity == ATTRIBUTE_IDENTITY_ALWAYS ? Source::kIdentityAlways
                                                                       : Source::kIdentityByDefault;
    column.expression.clear();
  }
}

ArchivedColumn describe_column(Relation table, TupleDesc row, const Column& column) {
  const FormData_pg_attribute& attribute = *TupleDescAttr(row, column.attnum - 1);
  ArchivedColumn archived;
  archived.name = column.name;
  archived.type = sql_type(column.type, attribute.atttypmod, InvalidOid);
  if (column.collation != call([&] { return get_typcollation(column.type); })) {
    archived.collation = call([&] { return generate_collation_name(column.collation); });
  }
  archived.not_null = attribute.attnotnull;
  for (int i = 0; row->constr != nullptr && i < row->constr->num_defval; ++i) {
    if (row->constr->defval[i].adnum == column.attnum) {
      archived.expression = expression_text(table, row->constr->defval[i].adbin);
      archived.source = attribute.attgenerated == '\0'                         ? Source::kDefault
                        : attribute.attgenerated == ATTRIBUTE_GENERATED_STORED ? Source::kStored
                                                                               : Source::kVirtual;
    }
  }
  if (attribute.attidentity != '\0' ||
      (archived.not_null && archived.expression.starts_with("nextval("))) {
    describe_sequence(table, attribute, archived);
  }
  archived.options = column.options;
  archived.signatures = signatures_of(column.name, column.type);
  return archived;
}

// The functions below turn untrusted text into parts of a statement.

// Text that parses by itself cannot close the parentheses around it, nor end the statement. The
// line break ends a comment.
std::string expression_sql(const std::string& text) {
  call([&] { raw_parser(text.c_str(), RAW_PARSE_PLPGSQL_EXPR); });
  return '(' + text + "\n)";
}

SqlError lacking(const char* kind, const std::string& name, const ArchivedTable& table,
                 const ArchivedColumn& column) {
  return SqlError(ERRCODE_UNDEFINED_OBJECT, kind + (' ' + name) + " does not exist")
      .detail("Column " + pg::quoted(column.name) + " of archived table " + pg::quoted(table.name) +
              " needs it.")
      .hint("Create it, or the extension that has it, and restore again.");
}

std::string type_sql(const ArchivedTable& table, const ArchivedColumn& column) {
  const Text found = run_sql("SELECT to_regtype($1)::oid", {column.type})[0][0];
  if (!found) {
    throw lacking("type", column.type, table, column);
  }
  const std::map<std::string, uint64_t> here = signatures_of(column.name, std::stoul(*found));
  for (const auto& [path, signature] : column.signatures) {
    const auto same = here.find(path);
    if (same == here.end() || same->second != signature) {
      throw SqlError(
          ERRCODE_DATATYPE_MISMATCH,
          "type " + column.type + " is not as it was in archived table " + pg::quoted(table.name))
          .detail("Here, " + path + (same == here.end() ? " is missing." : " has another type."))
          .hint("Define the type as it was when the table was archived, and restore again.");
    }
  }
  return column.type + '\n';  // which to_regtype() has parsed by itself
}

std::string collation_sql(const ArchivedTable& table, const ArchivedColumn& column) {
  if (column.collation.empty()) {
    return "";
  }
  const Text found = run_sql("SELECT to_regcollation($1)", {column.collation})[0][0];
  if (!found) {
    throw lacking("collation", column.collation, table, column);
  }
  return " COLLATE " + *found;
}

std::string source_sql(const ArchivedColumn& column) {
  const ArchivedSequence& sequence = column.sequence;
  const std::string identity =
      " AS IDENTITY (START " + std::to_string(sequence.start) + " INCREMENT " +
      std::to_string(sequence.increment) + " MINVALUE " + std::to_string(sequence.min) +
      " MAXVALUE " + std::to_string(sequence.max) + (sequence.cycles != 0 ? " CYCLE)" : ")");
  switch (column.source) {
    case Source::kNone:
      return "";
    case Source::kDefault:
      return " DEFAULT " + expression_sql(column.expression);
    case Source::kStored:
      return " GENERATED ALWAYS AS " + expression_sql(column.expression) + " STORED";
    case Source::kVirtual:
      return " GENERATED ALWAYS AS " + expression_sql(column.expression) + " VIRTUAL";
    case Source::kIdentityAlways:
      return " GENERATED ALWAYS" + identity;
    case Source::kIdentityByDefault:
      return " GENERATED BY DEFAULT" + identity;
  }
  corrupt("a column's default is of no known kind");
}

// CREATE refuses these, so they are put in afterwards.
constexpr std::string_view kMaintainedOptions[] = {option::kLastId, option::kIndexes, option::kId,
                                                   option::kShape, option::kFill};

std::string options_sql(Options options) {
  for (const std::string_view name : kMaintainedOptions) {
    options.set(name, "");
  }
  options.set(option::kStorage, "");
  const std::string list = joined(options, [](const auto& setting) {
    return sql_name(setting.first) + ' ' + sql_literal(setting.second);
  });
  return list.empty() ? "" : " OPTIONS (" + list + ')';
}

Options with_maintained(Options options, const Options& archived) {
  for (const std::string_view name : kMaintainedOptions) {
    options.set(name, archived.get(name));
  }
  return options;
}

std::string elements_sql(const ArchivedTable& table) {
  std::string sql = joined(table.columns, [&](const ArchivedColumn& column) {
    return sql_name(column.name) + ' ' + type_sql(table, column) + options_sql(column.options) +
           collation_sql(table, column) + (column.not_null ? " NOT NULL" : "") + source_sql(column);
  });
  for (const ArchivedCheck& check : table.checks) {
    sql += ", CONSTRAINT " + sql_name(check.name) + " CHECK " + expression_sql(check.expression) +
           (check.no_inherit ? " NO INHERIT" : "") + (check.is_valid ? "" : " NOT VALID");
  }
  return sql;
}

}  // namespace

ArchivedTable describe_for_archive(Relation table) {
  const Oid relid = RelationGetRelid(table);
  // A copy, since a query may rebuild the relation's own.
  TupleDesc row = call([&] { return CreateTupleDescCopyConstr(RelationGetDescr(table)); });
  ArchivedTable archived;
  archived.schema = call([&] { return get_namespace_name(RelationGetNamespace(table)); });
  archived.name = RelationGetRelationName(table);
  archived.options = Options::of_table(relid);
  archived.options.set(option::kStorage, "");
  for (const Column& column : columns_of(relid)) {
    archived.columns.push_back(describe_column(table, row, column));
  }
  for (int i = 0; row->constr != nullptr && i < row->constr->num_check; ++i) {
    const ConstrCheck& check = row->constr->check[i];
    archived.checks.push_back(
        {check.ccname, expression_text(table, check.ccbin), check.ccvalid, check.ccnoinherit});
  }
  return archived;
}

Oid create_archived_table(const ArchivedTable& table, const std::string& schema) {
  const std::string name = sql_name(schema, table.name);
  run_sql("CREATE FOREIGN TABLE " + name + " (" + elements_sql(table) + ") SERVER asof" +
          options_sql(table.options));
  const Oid relid = call([&] {
    return get_relname_relid(table.name.c_str(), get_namespace_oid(schema.c_str(), false));
  });

  with_maintained(Options::of_table(relid), table.options).store_for_table(relid);
  for (const Column& column : columns_of(relid)) {
    const ArchivedColumn& archived = table.columns.at(column.attnum - 1);
    with_maintained(column.options, archived.options).store_for_column(relid, column.attnum);
    if (archived.source == Source::kIdentityAlways ||
        archived.source == Source::kIdentityByDefault) {
      run_sql("SELECT setval(pg_get_serial_sequence($1, $2), $3::bigint, $4::int <> 0)",
              {name, column.name, std::to_string(archived.sequence.last),
               std::to_string(archived.sequence.was_used)});
    }
  }
  follow_types(relid);  // which may have more labels and attributes here
  return relid;
}

}  // namespace asof::pg
