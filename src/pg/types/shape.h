// Stored values name enum labels and composite attributes by code, because OIDs and attribute
// numbers change in a restore, and names in a rename. A column's `shape` option lists the names in
// the order of their codes, nested as the type nests them, with "-" for a retired code:
//
//   "street",-,"kind"("home","work")
//
// Arrays, ranges and domains add no level.
#pragma once

#include "pg/types/type_info.h"

namespace asof::pg {

// What a command did to types' members that comparing names before and after would not show.
struct MemberChanges {
  struct Rename {
    std::string from;
    std::string to;
  };

  std::optional<Rename> rename;
  // Attributes that were dropped and added again, and the row types in which they were.
  std::vector<std::string> replaced;
  std::vector<Oid> replaced_in;
};

class Shape {
 public:
  static Shape parse(std::string_view text);
  std::string to_string() const;

  // Retires the codes of members that `type` has lost, and gives codes to those it has gained.
  void follow(Oid type, const MemberChanges& changes);

  size_t code_count() const { return members_.size(); }
  std::optional<uint32_t> code_of(std::string_view name) const;
  const Shape& member(uint32_t code) const { return members_[code]; }

 private:
  void parse_members(std::string_view& text);

  std::optional<std::string> name_;  // none at the root, and for a retired code
  std::vector<Shape> members_;
};

// The error for a value whose label or attribute the column's shape does not list.
SqlError shape_out_of_date(Oid type);

}  // namespace asof::pg
