// The SQL that exposes a history table.
#pragma once

#include "pg/schema/columns.h"

namespace asof::pg {

namespace suffix {

constexpr const char* kView = "at_row";
constexpr const char* kKeyType = "key";
constexpr const char* kAt = "at";
constexpr const char* kGetMany = "get_many";
constexpr const char* kDiff = "diff";

}  // namespace suffix

// Begins each function's body, so that a user's own overloads are left alone.
inline constexpr const char* kBodyMark = "/* made by asof.expose */ ";

// Shortens the table's name where the two together would be too long.
std::string derived_name(const std::string& table, const char* suffix);
std::string schema_name_of(Oid relid);

class Definitions {
 public:
  explicit Definitions(Oid table);

  // Whether the table has the roles that the functions need, and no column named _at.
  bool is_exposable() const;
  // Whether the view can be replaced in place. If so, it keeps the order of its columns.
  bool extend(Oid view);

  std::string qualified(const char* suffix) const;
  bool has_composite_key() const { return keys_.size() > 1; }
  // The columns that tell rows apart, as a smart comment lists them.
  std::string table_key() const;
  std::string view_key() const;

  std::string view_query() const;
  // Has the view's columns, and depends on none of the table's.
  std::string placeholder_query(Oid view) const;
  std::string key_type() const;
  // These three follow the function's name.
  std::string at_function() const;
  std::string get_many_function() const;
  std::string diff_function() const;

 private:
  // The view's columns, read from the table under `alias`.
  std::string row_of(const std::string& alias, const std::string& at) const;
  std::string live_join(const std::string& alias, const std::string& at) const;
  std::string checkpoints_table() const;
  std::string horizon_check(const std::string& at) const;

  Oid table_;
  std::vector<Column> columns_;  // the view's: _at has no role and no number
  std::vector<Column> keys_;
  std::optional<Column> checkpoint_;
  std::string valid_;
  std::string checkpoint_type_;
};

}  // namespace asof::pg
