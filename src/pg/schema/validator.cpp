// Checks each option by itself. What depends on other columns is left to the event triggers.
#include "pg/archive/options.h"
#include "pg/index/table_index.h"
#include "pg/rows/ddl.h"
#include "pg/schema/backing_names.h"
#include "pg/schema/columns.h"
#include "pg/schema/fill.h"
#include "pg/types/shape.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
}

namespace asof::pg {
namespace {

void require_value(bool valid, std::string_view name, std::string_view value, const char* hint) {
  if (!valid) {
    throw SqlError(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE,
                   "invalid value " + pg::quoted(value) + " for option " + pg::quoted(name))
        .hint(hint);
  }
}

SqlError unknown_option(std::string_view name, const char* hint) {
  return SqlError(ERRCODE_FDW_INVALID_OPTION_NAME, "invalid option " + pg::quoted(name)).hint(hint);
}

constexpr const char* kLeaveOut = "Leave the option out: asof_fdw maintains it.";

void check_table_option(std::string_view name, std::string_view value) {
  if (name == option::kOnDuplicate) {
    require_value(value == "error" || value == "replace", name, value, "Use 'error' or 'replace'.");
  } else if (name == option::kStorage) {
    require_value(!value.empty() && value.size() <= kMaxStorageNameSize, name, value, kLeaveOut);
  } else if (name == option::kLastId) {
    require_value(parse_id(value) != 0, name, value, kLeaveOut);
  } else if (name == option::kIndexes) {
    require_value(parse_index_list(value).has_value(), name, value, kLeaveOut);
  } else if (name != option::kRetain) {
    throw unknown_option(name, "A history table takes the options on_duplicate and retain.");
  }
}

void check_column_option(std::string_view name, std::string_view value) {
  if (name == option::kRole) {
    parse_role(value);
  } else if (name == option::kId) {
    require_value(parse_id(value) != 0, name, value, kLeaveOut);
  } else if (name == option::kShape) {
    Shape::parse(value);
  } else if (name == option::kFill) {
    require_right_to_fill();
  } else {
    throw unknown_option(name, "A history table's column takes the option role.");
  }
}

void check_options(Datum array, Oid catalog) {
  if (catalog == ForeignServerRelationId || catalog == UserMappingRelationId) {
    check_archive_options(array, catalog);
    return;
  }
  for (const auto& [name, value] : Options(call([&] { return untransformRelOptions(array); }))) {
    if (catalog == ForeignTableRelationId) {
      check_table_option(name, value);
    } else if (catalog == AttributeRelationId) {
      check_column_option(name, value);
    } else {
      throw unknown_option(name, "The wrapper itself takes no options.");
    }
  }
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_fdw_validator) {
  if (!asof::pg::check_if_row_table(PG_GETARG_DATUM(0), PG_GETARG_OID(1))) {
    asof::pg::check_options(PG_GETARG_DATUM(0), PG_GETARG_OID(1));
  }
  PG_RETURN_VOID();
}
