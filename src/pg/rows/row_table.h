#pragma once

#include <deque>

#include "pg/rows/row_heap.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace asof::pg {

// An open row table. It must be closed in the same subtransaction, unless an error is on its way,
// and the memory context that it was opened in must last until then.
class RowTable {
 public:
  // For the executor, which has locked the table and checked the privileges.
  RowTable(Relation table, Snapshot snapshot, MemoryContext context);
  // For a function. The user must have every privilege in `needed`, which may be ACL_NO_RIGHTS.
  // Under AccessShareLock it reads with the statement's snapshot. A stronger lock is for writing:
  // then its snapshot is a new statement's, and closing it shows the writes to what follows.
  RowTable(Oid relid, const TableKind& kind, AclMode needed, LOCKMODE lock);
  RowTable(const RowTable&) = delete;
  RowTable& operator=(const RowTable&) = delete;
  void close();
  // For a writing function: takes a new snapshot, which holds its writes so far.
  void show_writes();

  Relation relation() const { return table_; }
  Oid relid() const { return RelationGetRelid(table_); }
  std::string quoted_name() const { return pg::quoted(RelationGetRelationName(table_)); }
  const TableKind& kind() const { return *layout_->kind; }
  const Options& options() const { return layout_->options; }
  Snapshot snapshot() const { return snapshot_; }

  RowHeap& rows() { return heaps_[0]; }
  RowHeap& heap(size_t number) { return heaps_[number]; }

 private:
  void open_heaps(MemoryContext context);

  Relation table_;
  Snapshot snapshot_;
  bool writes_for_function_ = false;
  std::shared_ptr<const RowLayout> layout_;
  std::deque<RowHeap> heaps_;
};

}  // namespace asof::pg
