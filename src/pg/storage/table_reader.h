#pragma once

#include "pg/storage/heap_page_store.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/pending_statement.h"

namespace asof::pg {

// A table as one snapshot sees it. The owner calls close().
class TableReader {
 public:
  TableReader(Relation relation, Snapshot snapshot)
      : table_(open_table(relation)), store_(*table_, AccessShareLock) {
    const TableContext context(table_->relid);
    PendingStatement::flush_all(table_->relid, snapshot->curcid);
    log_ = read_log_cached(*table_, snapshot, LogPurpose::kQuery);
  }

  // As some state of its log has it.
  TableReader(Relation relation, std::shared_ptr<const LogState> log)
      : table_(open_table(relation)), log_(std::move(log)), store_(*table_, AccessShareLock) {}

  const Table& table() const { return *table_; }
  const Definition& definition() const { return table_->definition; }
  const LogState& log() const { return *log_; }
  const View& view() const { return log_->view; }
  HeapPageStore& store() { return store_; }
  void close() { store_.close(); }

 private:
  std::shared_ptr<Table> table_;
  std::shared_ptr<const LogState> log_;
  HeapPageStore store_;
};

}  // namespace asof::pg
