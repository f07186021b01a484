// The functions behind asof.tables and the other views of storage. They give no row for a table
// that has been dropped since the view listed it, or that cannot be opened.
#include "core/history/column_sizes.h"
#include "core/history/repeats.h"
#include "core/history/summary.h"
#include "pg/functions/access.h"
#include "pg/functions/result_rows.h"
#include "pg/index/table_index.h"
#include "pg/storage/merger.h"
#include "pg/storage/table_reader.h"
#include "pg/workers/requests.h"

extern "C" {
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// Anyone's table without roles or storage would otherwise break the views for all tables.
bool can_open(Relation relation) {
  try {
    open_table(relation);
    return true;
  } catch (const SqlError&) {
    return false;
  }
}

template <class Body>
void inspect(Oid relid, Body body) {
  Relation relation = try_open_history_table(relid, Access::kRead);
  if (relation == nullptr) {
    return;
  }
  if (can_open(relation)) {
    const TableContext context(relid);
    TableReader reader(relation, GetActiveSnapshot());
    body(reader);
    reader.close();
  }
  close_history_table(relation);
}

Datum checkpoint_text(const TableReader& reader, int64_t checkpoint) {
  return text_datum(reader.definition().checkpoint.text(checkpoint));
}

void add_summary(TableReader& reader, ResultRows& result) {
  const Table& table = reader.table();
  const Trimming& trimming = reader.log().trimming;
  const bool due = is_upkeep_due(table, reader.log());
  if (due) {
    request_merge(table.relid);
  }
  result.add({trimming.horizon > kLowest ? std::optional(checkpoint_text(reader, trimming.horizon))
                                         : std::nullopt,
              Int64GetDatum(trimming.rewinds), Int64GetDatum(reader.view().size()),
              Int64GetDatum(reader.view().bytes()), Int64GetDatum(disk_bytes(table.backing)),
              BoolGetDatum(due || is_merge_requested(table.relid))});
}

void add_segments(const TableReader& reader, ResultRows& result) {
  for (const View::Member& member : reader.view()) {
    const Descriptor& segment = member.descriptor();
    result.add({Int64GetDatum(segment.number()), Int64GetDatum(segment.first_write),
                Int64GetDatum(segment.last_write), Int64GetDatum(segment.rows),
                Int64GetDatum(segment.keys),
                checkpoint_text(reader, segment.window.checkpoints.min),
                checkpoint_text(reader, segment.window.checkpoints.max),
                Int64GetDatum(segment.blocks), Int64GetDatum(segment.bytes())});
  }
}

Datum array_of(std::vector<Datum> elements, Oid type, int size, bool by_value) {
  return call([&] {
    return PointerGetDatum(construct_array(elements.data(), static_cast<int>(elements.size()), type,
                                           size, by_value, TYPALIGN_INT));
  });
}

Datum name_datum(const TableReader& reader, AttrNumber column) {
  return text_datum(call([&] { return get_attname(reader.table().relid, column, false); }));
}

void add_indexes(const TableReader& reader, ResultRows& result) {
  for (const std::shared_ptr<const TableIndex>& index : reader.definition().indexes) {
    std::vector<Datum> names;
    for (const AttrNumber column : index->attnums()) {
      names.push_back(name_datum(reader, column));
    }
    const IndexSummary summary = summarize(reader.view(), *index);
    result.add({array_of(names, TEXTOID, -1, false), Int64GetDatum(summary.entries),
                Int64GetDatum(summary.pending_rows), Int64GetDatum(summary.bytes)});
  }
}

// The key's columns are stored together, so they share a row.
void add_columns(TableReader& reader, ResultRows& result) {
  const Definition& definition = reader.definition();
  const std::vector<Column> columns = columns_of(reader.table().relid);
  ColumnSizes sizes = measure_columns(reader.view(), definition.layout, reader.store());
  const auto cells_of = [&](const Column& column) {
    const auto found = std::ranges::find(definition.values, column.attnum, &ValueColumn::attnum);
    return found != definition.values.end() ? sizes.cells[found - definition.values.begin()]
                                            : ColumnSize();
  };
  const auto add = [&](const std::string& name, Role role, double raw, double stored) {
    result.add({text_datum(name),
                role != Role::kNone ? std::optional(text_datum(role_name(role))) : std::nullopt,
                Int64GetDatum(std::llround(raw)), Int64GetDatum(std::llround(stored))});
  };

  std::string key_names;
  for (const Column& column : columns) {
    if (column.role == Role::kKey) {
      key_names += (key_names.empty() ? "" : ", ") + column.name;
      sizes.key.stored_bytes += cells_of(column).stored_bytes;
    }
  }
  add(key_names, Role::kKey, sizes.key.value_bytes, sizes.key.stored_bytes);
  for (const Column& column : columns) {
    if (column.role != Role::kKey && column.role != Role::kValid) {
      const ColumnSize size = column.role == Role::kCheckpoint ? sizes.checkpoint
                              : column.role == Role::kVersion  ? sizes.version
                                                               : cells_of(column);
      const int length = describe_type(column.type).length;
      add(column.name, column.role, length > 0 ? length * size.values : size.value_bytes,
          size.stored_bytes);
    }
  }
}

// 0 if the table is empty.
Datum checkpoint_bounds(TableReader& reader) {
  const Interval bounds = find_checkpoints(reader.view(), reader.store());
  return bounds.empty()
             ? 0
             : array_of({checkpoint_text(reader, bounds.min), checkpoint_text(reader, bounds.max)},
                        TEXTOID, -1, false);
}

void add_overlay(const TableReader& reader, const Descriptor& target, const Descriptor& overlay,
                 ResultRows& result) {
  const Definition& definition = reader.definition();
  std::vector<Datum> fields;
  std::vector<Datum> names;
  int64_t rows = 0;
  int64_t deleted = 0;
  for (const auto& [column, count] : overlay.overlay.fields) {
    if (column.id == kDeletionField.id) {
      deleted = count;
    } else if (column.id != kFlagsField.id) {
      const ColumnSpec* live = find_field(definition.layout, column.id);
      fields.push_back(Int32GetDatum(live != nullptr ? column.id : kTombstonedField));
      if (live != nullptr) {
        const AttrNumber attnum = definition.values[live - definition.layout.columns.data()].attnum;
        names.push_back(name_datum(reader, attnum));
        rows = std::max(rows, count);
      }
    }
  }
  result.add({Int64GetDatum(target.number()), Int64GetDatum(overlay.last_write),
              array_of(fields, INT4OID, sizeof(int32), true), array_of(names, TEXTOID, -1, false),
              Int64GetDatum(rows), Int64GetDatum(deleted), Int64GetDatum(overlay.bytes())});
}

void add_overlays(const TableReader& reader, ResultRows& result) {
  for (const View::Member& member : reader.view()) {
    for (const auto& overlay : member.overlays ? member.overlays->overlays() : Overlays()) {
      if (has_live_field(overlay->descriptor(), reader.definition().layout)) {
        add_overlay(reader, member.descriptor(), overlay->descriptor(), result);
      }
    }
  }
}

}  // namespace
}  // namespace asof::pg

using asof::pg::TableReader;

ASOF_SQL_FUNCTION(asof_table_summary) {
  asof::pg::ResultRows result(fcinfo);
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { asof::pg::add_summary(reader, result); });
  return 0;
}

ASOF_SQL_FUNCTION(asof_table_segments) {
  asof::pg::ResultRows result(fcinfo);
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { asof::pg::add_segments(reader, result); });
  return 0;
}

ASOF_SQL_FUNCTION(asof_table_overlays) {
  asof::pg::ResultRows result(fcinfo);
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { asof::pg::add_overlays(reader, result); });
  return 0;
}

ASOF_SQL_FUNCTION(asof_table_columns) {
  asof::pg::ResultRows result(fcinfo);
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { asof::pg::add_columns(reader, result); });
  return 0;
}

ASOF_SQL_FUNCTION(asof_table_indexes) {
  asof::pg::ResultRows result(fcinfo);
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { asof::pg::add_indexes(reader, result); });
  return 0;
}

ASOF_SQL_FUNCTION(asof_checkpoint_bounds) {
  Datum bounds = 0;
  asof::pg::inspect(PG_GETARG_OID(0),
                    [&](TableReader& reader) { bounds = asof::pg::checkpoint_bounds(reader); });
  fcinfo->isnull = bounds == 0;
  return bounds;
}

ASOF_SQL_FUNCTION(asof_row_count) {
  std::optional<int64_t> rows;
  asof::pg::inspect(PG_GETARG_OID(0), [&](TableReader& reader) {
    rows = asof::count_rows(reader.view(), reader.store());
  });
  fcinfo->isnull = !rows;
  PG_RETURN_INT64(rows.value_or(0));
}
