// Runs SQL in this backend. Statements must qualify every name that is not in pg_catalog.
#pragma once

#include <span>

#include "pg/boundary/boundary.h"

extern "C" {
#include "utils/queryenvironment.h"
}

namespace asof::pg {

using Text = std::optional<std::string>;
using TextRows = std::vector<std::vector<Text>>;

// The arguments, $1 and on, have type text. It runs with an empty search_path.
TextRows run_sql(const std::string& sql, const std::vector<Text>& arguments = {});

// Streams a query's rows. `visit` may change the arrays, which last for its call.
using RowVisitor = std::function<void(std::span<Datum> values, std::span<bool> nulls)>;
void for_each_row(const std::string& sql, EphemeralNamedRelation extra, const RowVisitor& visit);

std::string sql_name(const std::string& name);
std::string sql_name(const std::string& schema, const std::string& name);
std::string sql_name_of(Oid relid);
std::string sql_literal(const std::string& text);
// With its modifier and, if it has one, its collation.
std::string sql_type(Oid type, int32 modifier, Oid collation);
// A COLLATE clause after a space, or nothing for InvalidOid.
std::string sql_collation(Oid collation);

// The texts that `text_of` gives for the items, with `separator` between them.
template <class Items, class TextOf>
std::string joined(const Items& items, TextOf text_of, const char* separator = ", ") {
  std::string all;
  for (const auto& item : items) {
    all.append(all.empty() ? "" : separator).append(std::invoke(text_of, item));
  }
  return all;
}

}  // namespace asof::pg
