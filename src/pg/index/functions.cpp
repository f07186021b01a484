// asof.create_index and asof.drop_index.
#include "pg/functions/access.h"
#include "pg/index/table_index.h"
#include "pg/schema/catalog.h"
#include "pg/storage/merger.h"
#include "pg/types/elements.h"

extern "C" {
#include "catalog/pg_foreign_table.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
}

namespace asof::pg {
namespace {

std::vector<Column> named_columns(Oid relid, Datum array) {
  const Elements names(array);
  if (names.count == 0 || std::count(names.nulls, names.nulls + names.count, true) > 0) {
    throw SqlError(ERRCODE_INVALID_PARAMETER_VALUE, "an index needs the names of its columns")
        .hint("Give one or more, as in ARRAY['customer_id'].");
  }
  if (names.count > INDEX_MAX_KEYS) {
    throw SqlError(
        ERRCODE_TOO_MANY_COLUMNS,
        "cannot use more than " + std::to_string(INDEX_MAX_KEYS) + " columns in an index")
        .hint("Index the columns that rule out the most rows.");
  }
  const std::vector<Column> columns = columns_of(relid);
  std::vector<Column> named;
  for (const Datum datum : std::span(names.values, names.count)) {
    const std::string name = call([&] { return TextDatumGetCString(datum); });
    const auto found = std::ranges::find(columns, name, &Column::name);
    if (found == columns.end()) {
      throw SqlError(ERRCODE_UNDEFINED_COLUMN, "column " + pg::quoted(name) + " of relation " +
                                                   pg::quoted(relation_name(relid)) +
                                                   " does not exist")
          .hint("Give each name as an element of its own, without quoting or a change of case.")
          .table(relid);
    }
    if (std::ranges::count(named, name, &Column::name) > 0) {
      throw SqlError(ERRCODE_DUPLICATE_COLUMN,
                     "column " + pg::quoted(name) + " specified more than once")
          .hint("Name each column once.");
    }
    named.push_back(*found);
  }
  return named;
}

// The indexes of a table whose owner is changing them, and the one that is named.
class IndexChange {
 public:
  IndexChange(FunctionCallInfo fcinfo, const char* function) : function_(function) {
    call([&] { PreventCommandIfReadOnly(psprintf("%s()", function)); });
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
      throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                     std::string("the arguments of ") + function + " cannot be NULL")
          .hint("Give a history table and the names of the index's columns.");
    }
    relation_ = open_history_table(PG_GETARG_OID(0), Access::kOwn);
    relid_ = RelationGetRelid(relation_);
    // ALTER waits for the table's own lock. A stronger one would hold up rewinds for the whole
    // build.
    call([&] { LockDatabaseObject(ForeignTableRelationId, relid_, 0, ExclusiveLock); });
    const std::shared_ptr<Table> table = open_table(relation_);
    for (const std::shared_ptr<const TableIndex>& index : table->definition.indexes) {
      indexes_.push_back(index->ids());
    }
    columns_ = named_columns(relid_, PG_GETARG_DATUM(1));
    std::ranges::transform(columns_, std::back_inserter(named_), &Column::id);
  }

  void create() {
    for (const Column& column : columns_) {
      require_indexable(relid_, column);
    }
    if (std::ranges::count(indexes_, named_) > 0) {
      throw SqlError(ERRCODE_DUPLICATE_OBJECT, table_name() + " already has this index")
          .hint(kWhereListed)
          .table(relid_);
    }
    if (indexes_.size() == kMaxIndexes) {
      throw SqlError(ERRCODE_PROGRAM_LIMIT_EXCEEDED, table_name() + " cannot have more than " +
                                                         std::to_string(kMaxIndexes) + " indexes")
          .hint("Drop one with asof.drop_index.")
          .table(relid_);
    }
    indexes_.push_back(named_);
    apply();
  }

  void drop() {
    if (std::erase(indexes_, named_) == 0) {
      throw SqlError(ERRCODE_UNDEFINED_OBJECT, table_name() + " has no such index")
          .hint(kWhereListed)
          .table(relid_);
    }
    apply();
  }

 private:
  static constexpr const char* kWhereListed = "The view asof.indexes lists its indexes.";

  std::string table_name() const { return "history table " + pg::quoted(relation_name(relid_)); }

  void apply() const {
    const TableContext context(relid_);
    Options options = Options::of_table(relid_);
    options.set(option::kIndexes, format_index_list(indexes_));
    options.store_for_table(relid_);
    const std::shared_ptr<Table> table = open_table(relation_);
    HeapPageStore store(*table, RowExclusiveLock);
    Merger(*table, store).follow_indexes(function_);
    store.close();
    close_history_table(relation_);
  }

  const char* function_;
  Relation relation_;
  Oid relid_;
  std::vector<ColumnIds> indexes_;
  std::vector<Column> columns_;
  ColumnIds named_;
};

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_create_index) {
  asof::pg::IndexChange(fcinfo, "asof.create_index").create();
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_drop_index) {
  asof::pg::IndexChange(fcinfo, "asof.drop_index").drop();
  PG_RETURN_VOID();
}
