// Where a row table keeps its rows, found by name and checked, so that a restore needs no repair.
#pragma once

#include "pg/rows/kind.h"
#include "pg/schema/options.h"

namespace asof::pg {

namespace option {

constexpr std::string_view kKind = "kind";
constexpr std::string_view kFormat = "format";         // the version of the heaps' layout
constexpr std::string_view kWrittenBy = "written_by";  // who alone inserts and updates

}  // namespace option

constexpr std::string_view kRowFormat = "1";

struct HeapLayout {
  Oid heap = InvalidOid;
  std::vector<Oid> indexes;         // as the kind lists them
  std::vector<AttrNumber> attnums;  // for each column of a TableRow; 0 if it is not stored
};

struct RowLayout {
  const TableKind* kind = nullptr;
  Options options;
  std::vector<HeapLayout> heaps;
};

// Null for a relation that is not a row table.
const TableKind* kind_of(Oid relid);

// Locks the heaps for reading. Missing or misshapen storage is an error.
std::shared_ptr<const RowLayout> layout_of(Relation table);

// The kind's own columns, which the table must start with, and then the table's further ones.
// A dropped column counts as computed. The names point into the relation.
std::vector<KindColumn> row_columns_of(Relation table, const TableKind& kind);

std::string heap_name(const std::string& storage, const KindHeap& heap);

void watch_row_tables();

}  // namespace asof::pg
