#include "pg/jobs/statements.h"

#include "pg/schema/catalog.h"

extern "C" {
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace asof::pg {
namespace {

// Few, since one row may be very wide.
constexpr long kRowsPerFetch = 16;

// Call PostgreSQL unguarded. An abort undoes begin_statement() too.
int begin_statement() {
  SPI_connect();
  const int level = NewGUCNestLevel();
  set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
                    GUC_ACTION_SAVE, true, 0, false);
  return level;
}

void end_statement(int level) {
  AtEOXact_GUC(true, level);
  SPI_finish();
}

}  // namespace

TextRows run_sql(const std::string& sql, const std::vector<Text>& arguments) {
  const int level = call(begin_statement);
  std::vector<Oid> types(arguments.size(), TEXTOID);
  std::vector<Datum> values;
  std::string nulls;
  for (const Text& argument : arguments) {
    values.push_back(argument ? call([&] { return CStringGetTextDatum(argument->c_str()); }) : 0);
    nulls.push_back(argument ? ' ' : 'n');
  }
  const SPITupleTable* table = call([&] {
    const int status = SPI_execute_with_args(sql.c_str(), static_cast<int>(types.size()),
                                             types.data(), values.data(), nulls.c_str(), false, 0);
    if (status < 0) {
      elog(ERROR, "could not run a statement: %s", SPI_result_code_string(status));
    }
    return SPI_tuptable;
  });
  TextRows rows(table != nullptr ? table->numvals : 0);
  for (size_t row = 0; row < rows.size(); ++row) {
    for (int column = 1; column <= table->tupdesc->natts; ++column) {
      const char* text =
          call([&] { return SPI_getvalue(table->vals[row], table->tupdesc, column); });
      rows[row].push_back(text != nullptr ? Text(text) : std::nullopt);
    }
  }
  call([&] { end_statement(level); });
  return rows;
}

void for_each_row(const std::string& sql, EphemeralNamedRelation extra, const RowVisitor& visit) {
  const int level = call(begin_statement);
  Portal cursor = call([&] {
    if (extra != nullptr) {
      SPI_register_relation(extra);
    }
    return SPI_cursor_open_with_args(nullptr, sql.c_str(), 0, nullptr, nullptr, nullptr, false,
                                     CURSOR_OPT_NO_SCROLL);
  });
  const size_t width = cursor->tupDesc->natts;
  std::vector<Datum> values(width);
  const auto nulls = std::make_unique<bool[]>(width);
  for (bool more = true; more;) {
    SPITupleTable* table = call([&] {
      SPI_cursor_fetch(cursor, true, kRowsPerFetch);
      return SPI_tuptable;
    });
    for (uint64 row = 0; row < table->numvals; ++row) {
      call(
          [&] { heap_deform_tuple(table->vals[row], table->tupdesc, values.data(), nulls.get()); });
      visit(values, {nulls.get(), width});
    }
    more = table->numvals > 0;
    call([&] { SPI_freetuptable(table); });
  }
  call([&] {
    SPI_cursor_close(cursor);
    end_statement(level);
  });
}

std::string sql_name(const std::string& name) {
  return call([&] { return quote_identifier(name.c_str()); });
}

std::string sql_name(const std::string& schema, const std::string& name) {
  return sql_name(schema) + "." + sql_name(name);
}

std::string sql_name_of(Oid relid) {
  const std::string name = relation_name(relid);
  return sql_name(call([&] { return get_namespace_name(get_rel_namespace(relid)); }), name);
}

std::string sql_literal(const std::string& text) {
  return call([&] { return quote_literal_cstr(text.c_str()); });
}

std::string sql_type(Oid type, int32 modifier, Oid collation) {
  return call([&] {
           return format_type_extended(type, modifier,
                                       FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
         }) +
         sql_collation(collation);
}

std::string sql_collation(Oid collation) {
  return OidIsValid(collation)
             ? std::string(" COLLATE ") + call([&] { return generate_collation_name(collation); })
             : "";
}

}  // namespace asof::pg
