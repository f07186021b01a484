#pragma once

#include <span>
#include <unordered_set>

#include "core/replication/table_shape.h"
#include "pg/boundary/boundary.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace asof::pg {

struct Table;
class Writer;

// A value for each column of a followed table's shape.
using Values = std::vector<NullableDatum>;

// Writes a followed table within one local transaction. The owner calls close().
class RowWriter {
 public:
  // The table's shape must not change until then.
  explicit RowWriter(const FollowedTable& table);
  RowWriter(const RowWriter&) = delete;
  RowWriter& operator=(const RowWriter&) = delete;
  ~RowWriter();
  void close();

  // The attribute that holds a column of the shape.
  const FormData_pg_attribute& attribute(size_t column) const {
    return *TupleDescAttr(relation_->rd_att, columns_[column].place);
  }

  // Reads the source's texts, in the current memory context. A null pointer is NULL.
  void parse(std::span<const char* const> texts, Values& values);

  // A later row of the same key and checkpoint replaces an earlier one.
  void add(const Values& values, int64_t checkpoint) { write(values, checkpoint, false); }
  // Only the key's columns are read.
  void end_key(const Values& key, int64_t checkpoint) { write(key, checkpoint, true); }

  // Replaces `key` with its live row, written so far, which lasts until the next call. False if
  // there is none.
  bool find(Values& key);

 private:
  struct Column {
    int place;
    bool key;
    FmgrInfo input;
    Oid input_argument;
    Oid role;  // that reads its values, if not the job's
  };
  class Reader;

  int place_of(const std::string& name) const;
  void parse_columns(std::span<const char* const> texts, size_t first, size_t end, Values& values);
  void write(const Values& values, int64_t checkpoint, bool deleted);
  void fill_slot(const Values& values, bool key_only);
  const std::string& key_in_slot();
  void flush();

  const TableShape& shape_;
  MemoryContext context_;
  MemoryContext writing_context_;
  Relation relation_;
  std::shared_ptr<Table> table_;
  std::vector<Column> columns_;
  int checkpoint_place_;
  int deleted_place_;
  TupleTableSlot* slot_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Reader> reader_;
  // Hashes of the keys written since the reader was opened, which it does not see.
  std::unordered_set<uint64_t> unseen_;
  std::string key_;
};

}  // namespace asof::pg
