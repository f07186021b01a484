#include "pg/follower/copier.h"

#include "core/replication/copy_line.h"
#include "pg/follower/stream.h"
#include "pg/follower/table_upkeep.h"
#include "pg/jobs/activity.h"
#include "pg/rows/memory.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
}

namespace asof::pg {
namespace {

constexpr const char* kCopiedRelation = "asof_copied";

std::string oid_array(const std::vector<uint32_t>& oids) {
  return "'{" + joined(oids, [](uint32_t oid) { return std::to_string(oid); }) + "}'::oid[]";
}

std::string from_clause(const TableShape& table) {
  return (table.partitioned ? " FROM " : " FROM ONLY ") + sql_name(table.schema, table.name);
}

TableShape without_files(TableShape table) {
  for (TablePart& part : table.parts) {
    part.file = part.toast = 0;
  }
  return table;
}

void show_copying(const std::string& table) {
  auto& shown = my_activity().copying;
  strlcpy(shown.data(), table.c_str(), shown.size());
  publish_activity();
}

// Gives each copied row that the history lacks, and then the key of each row that the copy lacks.
// Two more columns tell which it is, and whether a complete column differs.
std::string difference_sql(const TableShape& table, const RowWriter& writer,
                           const std::string& live_rows, bool with_vanished) {
  std::vector<std::string> names;
  std::vector<std::string> complete;
  std::vector<std::string> values;
  std::vector<std::string> matches;
  std::string vanished;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const std::string name = "c" + std::to_string(i);
    names.push_back(name);
    if (!table.columns[i].incomplete) {
      complete.push_back(name);
    }
    values.push_back(table.columns[i].key ? std::string("coalesce(copied.")
                                                .append(name)
                                                .append(", live.")
                                                .append(name)
                                                .append(")")
                                          : "copied." + name);
    if (table.columns[i].key) {
      // A domain over an enum has no operators.
      const std::string cast =
          "::" + sql_type(call([&] { return getBaseType(writer.attribute(i).atttypid); }), -1, 0);
      matches.push_back(std::string("copied.")
                            .append(name)
                            .append(cast)
                            .append(" = live.")
                            .append(name)
                            .append(cast));
      vanished = "copied." + name + " IS NULL";
    }
  }
  // Equal values nearly always have equal bytes, which are quicker to compare than texts.
  const auto differ = [](const std::vector<std::string>& columns) {
    const auto row_of = [&](const char* side) {
      return "ROW(" + joined(columns, [&](const std::string& name) { return side + name; }) + ")";
    };
    return "CASE WHEN record_image_eq(" + row_of("copied.") + ", " + row_of("live.") +
           ") THEN false ELSE " + row_of("copied.") + "::text COLLATE \"C\" <> " + row_of("live.") +
           "::text COLLATE \"C\" END";
  };
  return "SELECT " + joined(values, std::identity()) + ", " + vanished + ", " +
         (complete == names ? "true" : differ(complete)) + " FROM " + kCopiedRelation + " copied" +
         (with_vanished ? " FULL" : " LEFT") + " JOIN (" + live_rows + ") live (" +
         joined(names, std::identity()) + ") ON " + joined(matches, std::identity(), " AND ") +
         " WHERE " + differ(names);
}

}  // namespace

Copier::Copier(History& history, Source& source, Slot slot)
    : history_(history),
      source_(source),
      connection_(history.login(), Connection::Kind::kReplication) {
  source.refresh();
  catalog_ = source.catalog();
  const bool temporary = slot == Slot::kTemporary;
  connection_.query("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
  point_ = connection_
               .query("CREATE_REPLICATION_SLOT \"" +
                      (temporary ? new_slot_name("copy") : history.job().slot) + "\"" +
                      (temporary ? " TEMPORARY" : "") + " LOGICAL pgoutput (SNAPSHOT 'use')")
               .lsn(0, 1);
  // What is the same before and after was so at the slot's point. But the wait may be longer than
  // the source ever goes without DDL.
  if (!has_same_catalog()) {
    if (!source.is_seen_by(connection_)) {
      throw StartOver();
    }
    catalog_ = source.catalog();
  }
  seen_ = source.snapshot();
  time_ = source.time();
  read_files();
}

bool Copier::has_same_catalog() {
  source_.refresh();
  return source_.catalog().size() == catalog_.size() &&
         std::ranges::all_of(catalog_,
                             [&](const auto& table) { return is_unchanged(table.first); });
}

void Copier::confirm(uint32_t xid) {
  if (!seen_.sees(xid)) {
    source_.await_ddl_of({&xid, 1});
    if (!has_same_catalog()) {
      throw StartOver();
    }
    seen_ = source_.snapshot();
  }
}

// TRUNCATE is too common to start over for.
void Copier::read_files() {
  std::map<uint32_t, TablePart*> parts;
  std::vector<uint32_t> oids;
  for (auto& [oid, table] : catalog_) {
    for (TablePart& part : table.shape.parts) {
      parts[part.oid] = &part;
      oids.push_back(part.oid);
    }
  }
  const Result rows = connection_.query(
      "SELECT oid, relfilenode, xmin, reltoastrelid FROM pg_class WHERE oid = ANY (" +
      oid_array(oids) + ")");
  for (int row = 0; row < rows.rows(); ++row) {
    TablePart& part = *parts.at(rows.number(row, 0));
    part.file = rows.number(row, 1);
    part.altered_by = rows.number(row, 2);
    part.toast = rows.number(row, 3);
  }
}

bool Copier::has_rows(uint32_t table, const std::vector<uint32_t>& parts) {
  TableShape without_columns = catalog_.at(table).shape;
  without_columns.columns.clear();
  connection_.query("SAVEPOINT locking");
  take_locks({table});
  const bool found = connection_.query(select_sql(without_columns, parts) + " LIMIT 1").rows() > 0;
  connection_.query("ROLLBACK TO locking");
  return found;
}

bool Copier::is_unchanged(uint32_t table) const {
  const auto now = source_.catalog().find(table);
  return now != source_.catalog().end() &&
         without_files(now->second.shape) == without_files(catalog_.at(table).shape);
}

void Copier::lock(const std::vector<uint32_t>& tables) {
  if (!std::ranges::all_of(tables, [&](uint32_t table) { return locked_.contains(table); })) {
    take_locks(tables);
    locked_.insert(tables.begin(), tables.end());
  }
}

void Copier::take_locks(const std::vector<uint32_t>& tables) {
  const auto require_unchanged = [&] {
    source_.refresh();
    if (!std::ranges::all_of(tables, [&](uint32_t table) { return is_unchanged(table); })) {
      throw StartOver();
    }
  };
  require_unchanged();
  std::vector<uint32_t> parts;
  for (const uint32_t table : tables) {
    // LOCK TABLE would need a privilege on the whole table.
    const TableShape& shape = catalog_.at(table).shape;
    try {
      connection_.query("SELECT" + from_clause(shape) + " LIMIT 0");
    } catch (const SqlError&) {
      require_unchanged();  // the wait may have been for its DROP
      throw;
    }
    std::ranges::transform(shape.parts, std::back_inserter(parts), &TablePart::oid);
  }
  require_unchanged();
  // After TRUNCATE or a rewrite, an older snapshot would find the table empty.
  const Result facts = connection_.query(
      "SELECT bool_or(relfilenode IS DISTINCT FROM pg_relation_filenode(oid)),"
      "       sum(greatest(reltuples, pg_stat_get_live_tuples(oid)))::bigint"
      " FROM pg_class WHERE oid = ANY (" +
      oid_array(parts) + ")");
  if (facts.flag(0, 0)) {
    throw StartOver();
  }
  my_activity().copied_rows = 0;
  my_activity().expected_rows = facts.number(0, 1);
}

std::string Copier::select_sql(const TableShape& table, const std::vector<uint32_t>& parts) {
  std::string sql =
      "SELECT " + joined(table.columns, [](const auto& column) { return sql_name(column.name); }) +
      from_clause(table) + " WHERE (" + (table.filter.empty() ? "true" : table.filter) + ")";
  if (!parts.empty()) {
    // Through the table, since the role may have no privilege on a new partition.
    sql += " AND (" +
           connection_
               .query(
                   "SELECT string_agg('(' || coalesce(pg_get_partition_constraintdef(part), "
                   "'true') || ')', ' OR ') FROM unnest(" +
                   oid_array(parts) + ") part")
               .text(0, 0) +
           ")";
  }
  return sql;
}

// No lock of ours keeps a partition from being attached, and even an older snapshot reads its rows.
void Copier::begin_copy(const TableShape& table, const std::vector<uint32_t>& parts) {
  std::string sql = select_sql(table, parts);
  // Privileges on columns do not cover tableoid.
  const bool can_leave_out =
      table.partitioned &&
      connection_.query("SELECT has_table_privilege(" + std::to_string(table.oid) + ", 'SELECT')")
          .flag(0, 0);
  if (can_leave_out) {
    std::vector<uint32_t> heaps;
    std::ranges::transform(table.parts, std::back_inserter(heaps), &TablePart::oid);
    sql += " AND tableoid = ANY (" + oid_array(heaps) + ")";
  }
  connection_.query("COPY (" + sql + ") TO STDOUT");
  if (table.partitioned && !can_leave_out) {
    source_.refresh();
    if (!is_unchanged(table.oid)) {
      throw StartOver();
    }
  }
}

void Copier::receive_rows(const FollowedTable& table, const std::vector<uint32_t>& parts,
                          const std::function<void(const Values&)>& take) {
  RowWriter& writer = history_.writer(table);
  begin_copy(table.shape, parts);
  std::vector<const char*> fields;
  Values values;
  in_scratch_context([&] {
    while (const std::optional<std::span<char>> line = connection_.receive()) {
      if (line->empty()) {
        connection_.await_input(std::chrono::milliseconds(10));
      } else {
        split_copy_line(*line, fields);
        writer.parse(fields, values);
        take(values);
        MemoryContextReset(CurrentMemoryContext);
        ++my_activity().copied_rows;
      }
      pulse();
    }
  });
}

bool Copier::compare(const FollowedTable& table, Mode mode, const std::vector<uint32_t>& parts) {
  const std::string live_rows = live_rows_sql(history_, table, false);
  RowWriter& writer = history_.writer(table);
  const size_t width = table.shape.columns.size();
  TupleDesc columns = call([&] {
    TupleDesc made = CreateTemplateTupleDesc(static_cast<int>(width));
    for (size_t i = 0; i < width; ++i) {
      const auto number = static_cast<AttrNumber>(i + 1);
      TupleDescInitEntry(made, number, psprintf("c%zu", i), writer.attribute(i).atttypid, -1, 0);
      TupleDescInitEntryCollation(made, number, writer.attribute(i).attcollation);
    }
    return made;
  });
  Tuplestorestate* rows = call([] { return tuplestore_begin_heap(false, false, work_mem); });
  std::vector<Datum> datums(width);
  const auto nulls = std::make_unique<bool[]>(width);
  receive_rows(table, parts, [&](const Values& values) {
    for (size_t i = 0; i < width; ++i) {
      datums[i] = values[i].value;
      nulls[i] = values[i].isnull;
    }
    call([&] { tuplestore_putvalues(rows, columns, datums.data(), nulls.get()); });
  });

  EphemeralNamedRelationData copied{
      {const_cast<char*>(kCopiedRelation), InvalidOid, columns, ENR_NAMED_TUPLESTORE,
       static_cast<double>(tuplestore_tuple_count(rows))},
      rows};
  bool failed = false;
  Values row(width);
  const auto record = [&](std::span<Datum> values, std::span<bool> are_null) {
    pulse();
    failed = failed || (mode == Mode::kVerify && DatumGetBool(values[width + 1]));
    if (failed) {
      return;
    }
    for (size_t i = 0; i < width; ++i) {
      row[i] = {values[i], are_null[i]};
    }
    if (DatumGetBool(values[width])) {
      writer.end_key(row, history_.checkpoint());
    } else {
      writer.add(row, history_.checkpoint());
    }
    history_.count_operation();
  };
  if (parts.empty() || copied.md.enrtuples > 0) {
    for_each_row(difference_sql(table.shape, writer, live_rows, parts.empty()), &copied, record);
  }
  call([&] { tuplestore_end(rows); });
  return !failed;
}

bool Copier::copy(FollowedTable& table, Mode mode, const std::vector<uint32_t>& parts) {
  show_copying(table.shape.full_name());
  bool passed = true;
  if (mode == Mode::kFill) {
    RowWriter& writer = history_.writer(table);
    receive_rows(table, parts, [&](const Values& values) {
      writer.add(values, history_.checkpoint());
      history_.count_operation();
    });
  } else {
    in_scratch_context([&] { passed = compare(table, mode, parts); });
  }
  history_.close_writer(table);
  for (SourceColumn& column : table.shape.columns) {
    column.incomplete = column.incomplete && !parts.empty();
  }
  show_copying("");
  return passed;
}

}  // namespace asof::pg
