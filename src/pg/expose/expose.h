// Typed functions for applications, beside a history table: <table>_at, _get_many and _diff.
//
// Their rows have the type of the view <table>_at_row, which gives any state when asked for
// `_at = checkpoint`. So a relation between two such views stays pinned to its checkpoint.
#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

class Definitions;

inline constexpr const char* kAtColumn = "_at";

// Makes them, or brings them up to date. The user owns the table.
void expose(Oid table);

// Whether a table of this name, and what exposes it, could be made in the schema.
bool is_free_to_expose(Oid schema, const std::string& name);

struct PinnedRelation {
  Oid parent;
  std::vector<std::string> columns;
  std::vector<std::string> parent_columns;
};

// Replaces the @foreignKey smart comments. Does nothing for a table that is not exposed.
void set_pinned_relations(Oid table, const std::vector<PinnedRelation>& relations);

// What exposes a table, under the names that it had when this was found.
class Exposure {
 public:
  static std::optional<Exposure> of(Oid table);
  static std::optional<Exposure> of_table_or_view(Oid relid);

  Oid table() const { return table_; }
  Oid view() const { return view_; }

  // Lets the table's columns be dropped or retyped. Call follow_table() afterwards.
  void release_columns() const;
  void rename_column(const std::string& from, const std::string& to) const;
  // Catches up with the table's name, schema, owner and columns.
  void follow_table(bool cascade = false) const;
  // Puts the smart comments on the table or on the view.
  void tag(Oid relid) const;
  // From the table to the view, so that a column is described or hidden in both.
  void copy_column_comment(const std::string& name) const;
  void drop(bool cascade) const;

 private:
  friend void expose(Oid table);

  struct Additions;

  Exposure(Oid table, Oid view);

  // What `verb` does not replace has been dropped.
  static void define(Oid table, const Definitions& sql, const std::string& verb,
                     const Additions& additions);
  Additions additions() const;
  // The signatures of those that exist. A stranger's are never among them, whatever they look like.
  std::vector<std::string> functions(const char* suffix, bool with_definers = true) const;
  void drop_loader(const char* behavior) const;
  void move() const;

  Oid table_;
  Oid view_;
  Oid owner_;
  std::string schema_;
  std::string name_;
};

}  // namespace asof::pg
