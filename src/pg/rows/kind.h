// A row table is a foreign table whose rows lie in an ordinary heap. Its option `kind` names the
// TableKind that gives it its columns, its indexes and its rules.
#pragma once

#include <string_view>

#include "pg/rows/row.h"

namespace asof::pg {

class RowTable;

struct KindColumn {
  enum Presence { kOptional, kRequired, kComputed };

  const char* name;
  Oid type;
  Presence presence = kOptional;
  const char* default_value = nullptr;  // as SQL
};

// A B-tree.
struct KindIndex {
  std::vector<int> columns;
  std::optional<int> only_where = std::nullopt;  // a boolean column
  // For an index on (group, end) whose ranges do not overlap within a group: their start.
  std::optional<int> range_start = std::nullopt;
  bool first_descends = false;
};

struct KindHeap {
  const char* suffix;  // of its name: at most six letters
  std::vector<KindColumn> columns;
  std::vector<KindIndex> indexes;  // the primary key first
};

struct KindDescription {
  const char* name;  // the value of the option
  const char* noun;  // for messages, with its article
  // The first holds the table's rows. The table starts with its columns, and may have more.
  std::vector<KindHeap> heaps;
  std::vector<CmdType> commands;  // those of INSERT, UPDATE and DELETE that it takes
  const char* hint;               // says how to write, when a command is refused
  bool can_truncate = true;
  bool only_in_extension = false;  // users cannot make a table of this kind
};

// The hooks run in a memory context that is reset for each row, and refuse by throwing.
class TableKind {
 public:
  explicit TableKind(KindDescription described) : description(std::move(described)) {}
  virtual ~TableKind() = default;

  // Stores a row of INSERT or COPY, and leaves in `row` what was stored. False if it was skipped.
  virtual bool insert(RowTable& table, TableRow row, bool on_conflict_do_nothing) const;
  // `old` is locked, and is the newest version. `updated` may be changed.
  virtual void before_update(RowTable& /*table*/, const TableRow& /*old*/,
                             TableRow /*updated*/) const {}
  virtual void before_delete(RowTable& /*table*/, const TableRow& /*old*/) const {}
  // Runs under each command id that deletes rows, and after TRUNCATE.
  virtual void note_removal(RowTable& /*table*/) const {}
  // Fills the computed columns, which are NULL, from the stored ones.
  virtual void compute(TableRow /*row*/) const {}
  // Checks an option of the kind's own, which is fixed once the table is made. False if unknown.
  virtual bool check_option(std::string_view /*name*/, std::string_view /*value*/) const {
    return false;
  }

  bool computes() const;

  const KindDescription description;
};

// Called when the library is loaded, with an object that is never destroyed.
void register_kind(const TableKind& kind);

// Throws for an unknown name.
const TableKind& kind_named(std::string_view name);

}  // namespace asof::pg
