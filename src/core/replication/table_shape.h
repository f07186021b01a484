// What a source's catalog says of a published table, and what follows from a change in that.
//
// Logical decoding reports no DDL. So a follower keeps each table's shape as of its own place in
// the stream, called `known`, and compares it with the catalog of the present, called `ahead`.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/base/bytes.h"

namespace asof {

struct SourceColumn {
  int16_t number = 0;  // attnum, the only name that survives a rename
  std::string name;
  uint32_t type = 0;
  std::string type_name;  // qualified, with its modifier
  std::string collation;  // empty for the type's own
  uint32_t stamp = 0;     // the transaction that last wrote its catalog row
  bool key = false;
  bool published = true;
  bool dropped = false;
  bool incomplete = false;  // in a known shape: the history lacks its value in the older rows
  std::optional<std::string> missing;  // its value in the rows that are older than it is
  // Sorted hashes: of each enum label within its type, and of each composite's set of fields.
  std::vector<int64_t> type_marks{};

  bool operator==(const SourceColumn&) const = default;
};

// A heap that holds rows of the table: the table itself, or a partition.
struct TablePart {
  uint32_t oid = 0;
  uint32_t file = 0;   // changes with TRUNCATE, VACUUM FULL and every rewrite
  uint32_t stamp = 0;  // the transaction that attached it
  uint32_t toast = 0;  // a rewrite by ALTER TABLE replaces it, and TRUNCATE does not

  // A known shape lacks these three.
  uint32_t altered_by = 0;   // the transaction that last wrote its pg_class row
  bool is_native = false;    // it was made as a partition of the table, and has never left
  bool is_repacked = false;  // its new file has the old one's rows, as after VACUUM FULL

  // Known from the stream alone.
  bool is_glimpsed() const { return file == 0; }

  bool operator==(const TablePart& other) const {
    return oid == other.oid && file == other.file && stamp == other.stamp && toast == other.toast;
  }
};

struct ForeignKey {
  uint32_t parent = 0;
  std::vector<std::pair<int16_t, int16_t>> columns;  // numbers here, and in the parent

  bool operator==(const ForeignKey&) const = default;
};

struct TableShape {
  uint32_t oid = 0;
  std::string schema;
  std::string name;
  bool partitioned = false;
  bool listed = false;  // the publication names it, which keeps it from being made unlogged
  // One of these changes if the table leaves the publication and returns. Tables that are
  // published by way of the same entries and ancestors have the same route.
  std::string route;
  std::string membership;
  std::string filter;
  int16_t last_number = 0;
  std::vector<SourceColumn> columns;  // by number; a known shape has only the published ones
  std::vector<TablePart> parts;
  std::vector<ForeignKey> foreign_keys;

  const SourceColumn* column(int16_t number) const;
  std::vector<SourceColumn> published_columns() const;
  std::string full_name() const { return schema + "." + name; }
  const TablePart* part(uint32_t part) const;
  // Notes that the stream has changed rows of a partition. False if it is known already.
  bool glimpse_part(uint32_t part);

  std::string serialize() const;
  static TableShape parse(Bytes stored);

  bool operator==(const TableShape&) const = default;
};

struct FollowedTable {
  uint32_t history = 0;  // the OID of the history table
  TableShape shape;
  bool published = true;  // if not, it is kept for a table that comes to have its name
};

// What a follower must do to get from a known shape to the one ahead.
struct Drift {
  enum class Remedy : uint8_t {
    kAdopt,      // take over the new shape; the stream and the catalog tell every value
    kJoin,       // copy a table that the history does not have yet
    kCopyParts,  // also copy `parts`, which may have come with rows
    kCopy,       // also copy the table, whose published rows may have changed unreported
    kVerify,     // values may have been rewritten, so a copy must show no difference
  };

  Remedy remedy = Remedy::kAdopt;
  std::string reason{};
  // Even a copy that shows no difference would not prove the states before it right.
  bool needs_gap = false;
  bool may_be_truncation = false;  // which the stream has yet to report
  std::vector<uint32_t> parts{};

  // Whether what the stream has brought since the change may be wrong or incomplete.
  bool casts_doubt() const { return needs_gap || remedy > Remedy::kJoin; }
};

// Empty if nothing has changed. `truncation` is the last transaction in which the stream has
// truncated the table, or 0.
std::optional<Drift> find_drift(const TableShape& known, const TableShape& ahead,
                                uint32_t truncation);

// Only a copy ends a doubt, even if the change is undone or the stream shows a shape that looks
// right.
std::optional<Drift> add_up(const Drift& earlier, const std::optional<Drift>& now);

// Whether the stream describes the table anew after any DDL that changes its rows. It does not for
// DDL on a partition or a type.
bool is_described_after_ddl(const TableShape& table);

// The columns that were added with a default by transaction `xid`, or by one that began before it.
// Empty if they cannot simply be appended to the known ones.
std::vector<SourceColumn> defaults_added_by(uint32_t xid, const TableShape& known,
                                            const TableShape& ahead);

// Whether a part that the known shape has too was truncated, rewritten or repacked.
bool has_new_file(const TableShape& known, const TablePart& part);

// Whether the rows from before `added` was published hold its `missing` value, or NULL without one.
bool are_older_values_known(const TableShape& known, const TableShape& ahead,
                            const SourceColumn& added);

// A column as the stream describes it: in order, but without its number.
struct StreamColumn {
  std::string name;
  uint32_t type = 0;
  bool key = false;
};

// Whether a new table has had just these columns and values ever since the stream described it so.
bool is_as_made(const TableShape& table, std::span<const StreamColumn> seen);

// The numbers of the columns that transaction `xid` saw, at some moment between the two shapes.
// Empty if no order of events explains them, or the evidence does not single one out. Where
// several could, find_drift() asks for kVerify as well.
std::optional<std::vector<int16_t>> number_columns(std::span<const StreamColumn> seen, uint32_t xid,
                                                   const TableShape& known,
                                                   const TableShape& ahead);

}  // namespace asof
