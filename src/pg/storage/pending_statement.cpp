#include "pg/storage/pending_statement.h"

#include "pg/storage/own_records.h"

extern "C" {
#include "access/xact.h"
}

namespace asof::pg {
namespace {

// A larger buffer sorts no faster than runs merge, and could not be cancelled as promptly.
constexpr size_t kMaxMemory = size_t{256} << 20;
constexpr size_t kMemoryCheckInterval = size_t{64} << 10;

std::vector<PendingStatement*> active;

}  // namespace

size_t memory_for_rows() {
  return std::min(static_cast<size_t>(maintenance_work_mem) * 1024, kMaxMemory);
}

PendingStatement::PendingStatement(Relation relation, CommandId command, Kind kind)
    : table_(open_table(relation)),
      command_(command),
      encoder_(relation, table_->definition),
      store_(*table_, AccessShareLock),
      prepared_(call([&] { return MakeSingleTupleTableSlot(relation->rd_att, &TTSOpsVirtual); })),
      kind_(kind),
      nest_level_(GetCurrentTransactionNestLevel()) {
  flush_all(table_->relid, command);
  active.push_back(this);
}

PendingStatement::~PendingStatement() { std::erase(active, this); }

template <class Body>
void PendingStatement::reporting_errors(Body body) {
  const TableContext context(table_->relid);
  try {
    body();
  } catch (const RepeatedRow& repeat) {
    throw encoder_.unique_violation(repeat);
  }
}

TupleTableSlot* PendingStatement::store_prepared(const Row& row, const Neighbours& neighbours) {
  const Definition& definition = table_->definition;
  if (definition.valid_column != InvalidAttrNumber) {
    const std::optional<Stamp>& next = neighbours.next;
    validity_.reset();
    prepared_->tts_values[definition.valid_column - 1] = definition.checkpoint.range(
        validity_of(row.stamp, row.flags, !neighbours.previous,
                    next ? std::optional(next->checkpoint) : std::nullopt),
        validity_);
    prepared_->tts_isnull[definition.valid_column - 1] = false;
  }
  prepared_->tts_tableOid = table_->relid;
  return ExecStoreVirtualTuple(prepared_);
}

// One budget serves all the statements at work, as when rows are routed to many partitions.
void PendingStatement::limit_memory() {
  size_t total = 0;
  PendingStatement* largest = this;
  for (PendingStatement* other : active) {
    total += other->pending().memory();
    largest = other->pending().memory() > largest->pending().memory() ? other : largest;
  }
  if (total > memory_for_rows()) {
    largest->reporting_errors([&] { largest->pending().spill(); });
    largest->next_memory_check_ = 0;
  }
  next_memory_check_ = pending().memory() + kMemoryCheckInterval;
}

bool PendingStatement::flush_own_changes() {
  bool flushed = false;
  for (PendingStatement* other : active) {
    if (other->kind_ == Kind::kChangesRows && other->table_->relid == table_->relid &&
        other->command_ == command_ && !other->pending().empty()) {
      other->flush();
      flushed = true;
    }
  }
  return flushed;
}

void PendingStatement::flush() {
  if (pending().empty()) {
    return;
  }
  if (kind_ == Kind::kAddsRows) {
    flush_own_changes();  // a row may take the place of one that the statement has deleted
  }
  reporting_errors([&] {
    // A store of its own, since a nested query's abort would close its relations behind its back.
    HeapPageStore store(*table_, RowExclusiveLock);
    merge_own_records(*table_, store);
    const int nest_level = GetCurrentTransactionNestLevel();
    if (nest_level > nest_level_) {
      pending().spill();
    }
    publish(store);
    store.close();
    PendingRows::Runs runs = pending().take();
    if (nest_level > nest_level_) {
      provisional_.push_back({nest_level, std::move(runs)});
    }
  });
  next_memory_check_ = 0;
  const bool changes_rows = kind_ == Kind::kChangesRows || table_->definition.replace_duplicates;
  for (PendingStatement* other : active) {
    if (other->table_->relid == table_->relid) {
      other->forget_log();
      other->overtaken_ |= changes_rows && other->command_ < command_;
    }
  }
}

void PendingStatement::note_changed_rows(Oid relid) {
  for (PendingStatement* statement : active) {
    if (statement->table_->relid == relid) {
      statement->forget_log();
      statement->overtaken_ = true;
    }
  }
}

void PendingStatement::finish() {
  if (prepared_ == nullptr) {
    return;
  }
  flush();
  std::erase(active, this);
  store_.close();
  scratch_.close();
  call([&] { ExecDropSingleTupleTableSlot(std::exchange(prepared_, nullptr)); });
}

void PendingStatement::flush_all(Oid relid, CommandId command) {
  for (PendingStatement* statement : active) {
    if (statement->table_->relid == relid && statement->command_ < command) {
      statement->flush();
    }
  }
}

void PendingStatement::flush_all_tables(CommandId command) {
  for (PendingStatement* statement : active) {
    if (statement->command_ < command) {
      statement->flush();
    }
  }
}

void PendingStatement::end_subtransaction(bool committed) {
  const int level = GetCurrentTransactionNestLevel();
  if (!committed) {
    std::erase_if(active,
                  [&](const PendingStatement* ended) { return ended->nest_level_ >= level; });
  }
  for (PendingStatement* statement : active) {
    std::vector<Provisional>& provisional = statement->provisional_;
    const auto ended = std::ranges::find_if(
        provisional, [&](const Provisional& rows) { return rows.nest_level >= level; });
    if (!committed) {
      std::for_each(provisional.rbegin(), std::make_reverse_iterator(ended),
                    [&](const Provisional& rows) { statement->pending().restore(rows.runs); });
      statement->forget_log();
    }
    std::for_each(ended, provisional.end(),
                  [&](Provisional& rows) { rows.nest_level = level - 1; });
    if (!committed || level - 1 <= statement->nest_level_) {
      provisional.erase(ended, provisional.end());
    }
  }
}

void PendingStatement::end_transaction() { active.clear(); }

}  // namespace asof::pg
