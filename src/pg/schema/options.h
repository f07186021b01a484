// The options of history tables and their columns, as the catalogs hold them.
#pragma once

#include <map>
#include <string_view>

#include "pg/boundary/boundary.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace asof::pg {

namespace option {

constexpr std::string_view kOnDuplicate = "on_duplicate";
constexpr std::string_view kRetain = "retain";
constexpr std::string_view kRole = "role";

// asof_fdw maintains these. They are options so that pg_dump carries them.
constexpr std::string_view kStorage = "storage";  // how the backing tables' names begin
constexpr std::string_view kLastId = "last_id";   // the highest column id ever given
constexpr std::string_view kIndexes = "indexes";  // see index/table_index.h
constexpr std::string_view kId = "id";            // what segments call the column
constexpr std::string_view kShape = "shape";      // see types/shape.h
constexpr std::string_view kFill = "fill";        // see fill.h

}  // namespace option

class Options {
 public:
  Options() = default;
  // From a list of DefElem.
  explicit Options(const List* definitions);

  static Options of_table(Oid relid);
  static Options of_column(Oid relid, AttrNumber attnum);

  // These bypass ALTER's permission checks and triggers. The caller has locked the table.
  void store_for_table(Oid relid) const;
  void store_for_column(Oid relid, AttrNumber attnum) const;

  bool has(std::string_view name) const { return values_.contains(name); }
  // Empty if the option is not set.
  std::string get(std::string_view name) const;
  // An empty value removes the option.
  void set(std::string_view name, std::string value);

  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }
  bool operator==(const Options&) const = default;

 private:
  NullableDatum to_array() const;

  std::map<std::string, std::string, std::less<>> values_;
};

// The number in an `id` or `last_id` option; 0 if the text is not a valid one.
uint32_t parse_id(std::string_view text);

// Throws for an option that asof_fdw maintains.
void refuse_if_internal(std::string_view name);
void refuse_internal_options(const Options& options);

}  // namespace asof::pg
