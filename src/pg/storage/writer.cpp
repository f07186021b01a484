#include "pg/storage/writer.h"

#include "core/history/validity.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_writer.h"
#include "pg/storage/merger.h"
#include "pg/storage/transaction.h"
#include "pg/storage/uniqueness.h"

extern "C" {
#include "access/xact.h"
}

namespace asof::pg {
namespace {

// A larger buffer sorts no faster than runs merge, and could not be cancelled as promptly.
constexpr size_t kMaxMemory = size_t{256} << 20;
constexpr size_t kMemoryCheckInterval = size_t{64} << 10;
// Fewer writes than this never make a merge.
constexpr size_t kWritesBeforeMerging = 4;

std::vector<Writer*> active_writers;

}  // namespace

Writer::Writer(Relation relation, Options options)
    : table_(open_table(relation)),
      options_(options),
      nest_level_(GetCurrentTransactionNestLevel()),
      encoder_(relation, table_->definition),
      store_(*table_, AccessShareLock),
      pending_(table_->definition.layout, scratch_,
               table_->definition.replace_duplicates ? OnRepeat::kReplace : OnRepeat::kThrow,
               options.skip_repeats || options.exact_validity),
      prepared_(call([&] { return MakeSingleTupleTableSlot(relation->rd_att, &TTSOpsVirtual); })) {
  flush_all(table_->relid, options.command);
  active_writers.push_back(this);
}

Writer::~Writer() { std::erase(active_writers, this); }

template <class Body>
void Writer::reporting_errors(Body body) {
  const TableContext context(table_->relid);
  try {
    body();
  } catch (const RepeatedRow& repeat) {
    throw encoder_.unique_violation(repeat);
  }
}

const LogState& Writer::present_log() {
  if (!present_log_) {
    present_log_ = read_log(*table_, present_snapshot(), LogPurpose::kPeek);
  }
  return *present_log_;
}

Validity Writer::validity_of_new(const Row& row) {
  Neighbours found;
  if (options_.exact_validity) {
    found = neighbours(present_log().view, store_, row.key, row.stamp);
    found.include(pending_.neighbours(row.key, row.stamp));
  }
  return validity_of(row.stamp, row.flags, !found.previous,
                     found.next ? std::optional(found.next->checkpoint) : std::nullopt);
}

TupleTableSlot* Writer::prepare(TupleTableSlot* tuple) {
  const TableContext context(table_->relid);
  call([&] {
    slot_getallattrs(tuple);
    ExecClearTuple(prepared_);
  });
  const int columns = prepared_->tts_tupleDescriptor->natts;
  std::copy_n(tuple->tts_values, columns, prepared_->tts_values);
  std::copy_n(tuple->tts_isnull, columns, prepared_->tts_isnull);
  prepared_row_ = encoder_.encode(*prepared_);

  const Definition& definition = table_->definition;
  if (definition.valid_column != InvalidAttrNumber) {
    validity_.reset();
    prepared_->tts_values[definition.valid_column - 1] =
        definition.checkpoint.range(validity_of_new(prepared_row_), validity_);
    prepared_->tts_isnull[definition.valid_column - 1] = false;
  }
  prepared_->tts_tableOid = table_->relid;
  return ExecStoreVirtualTuple(prepared_);
}

bool Writer::add_prepared() {
  const TableContext context(table_->relid);
  Row& row = prepared_row_;
  if (options_.skip_repeats) {
    if (pending_.contains(row.key, row.stamp) ||
        contains(present_log().view, store_, row.key, row.stamp)) {
      return false;
    }
    row.flags |= kWeak;
  }
  pending_.add(row);
  if (pending_.memory() >= next_memory_check_) {
    limit_memory();
  }
  return true;
}

// One budget serves all the writers at work, as when rows are routed to many partitions.
void Writer::limit_memory() {
  size_t total = 0;
  Writer* largest = this;
  for (Writer* writer : active_writers) {
    total += writer->pending_.memory();
    largest = writer->pending_.memory() > largest->pending_.memory() ? writer : largest;
  }
  if (total > std::min(static_cast<size_t>(maintenance_work_mem) * 1024, kMaxMemory)) {
    largest->reporting_errors([&] { largest->pending_.spill(); });
    largest->next_memory_check_ = 0;
  }
  next_memory_check_ = pending_.memory() + kMemoryCheckInterval;
}

void Writer::flush() {
  if (pending_.empty()) {
    return;
  }
  reporting_errors([&] {
    // A store of its own, since a nested query's abort would close its relations behind its back.
    HeapPageStore store(*table_, RowExclusiveLock);
    if (writes_in_transaction(table_->relid) >= kWritesBeforeMerging) {
      Merger(*table_, store).merge_own_writes();
    }
    const int nest_level = GetCurrentTransactionNestLevel();
    if (nest_level > nest_level_) {
      pending_.spill();
    }
    publish(pending_.write(store), store);
    store.close();
    PendingRows::Runs runs = pending_.take();
    if (nest_level > nest_level_) {
      provisional_.push_back({nest_level, std::move(runs)});
    }
  });
  next_memory_check_ = 0;
  forget_logs(table_->relid);
}

void Writer::forget_logs(Oid relid) {
  for (Writer* writer : active_writers) {
    if (writer->table_->relid == relid) {
      writer->present_log_.reset();
    }
  }
}

void Writer::publish(Descriptor segment, HeapPageStore& store) {
  const bool must_be_unique = !options_.skip_repeats && !table_->definition.replace_duplicates;
  std::shared_ptr<const LogState> log;
  if (!must_be_unique) {
    segment.flags |= kMayRepeat;
    present_log();
    log = present_log_;
  }
  LogWriter writer(*table_);
  writer.prepare();
  const TableLock lock = TableLock::sequence(table_->relid);
  lock.acquire();
  if (must_be_unique) {
    log = read_log(*table_, present_snapshot(), LogPurpose::kUniqueness);
  }
  writer.add_write(segment, options_.command);
  lock.release();
  writer.close();
  note_write(table_->relid, *log, segment);
  if (must_be_unique) {
    check_uniqueness(*table_, store, segment, log);
  }
}

void Writer::finish() {
  flush();
  std::erase(active_writers, this);
  store_.close();
  scratch_.close();
  call([&] { ExecDropSingleTupleTableSlot(prepared_); });
}

void Writer::flush_all(Oid relid, CommandId command) {
  for (Writer* writer : active_writers) {
    if (writer->table_->relid == relid && writer->options_.command < command) {
      writer->flush();
    }
  }
}

void Writer::end_subtransaction(bool committed) {
  const int level = GetCurrentTransactionNestLevel();
  if (!committed) {
    std::erase_if(active_writers,
                  [&](const Writer* writer) { return writer->nest_level_ >= level; });
  }
  for (Writer* writer : active_writers) {
    std::vector<Provisional>& provisional = writer->provisional_;
    const auto ended = std::ranges::find_if(
        provisional, [&](const Provisional& rows) { return rows.nest_level >= level; });
    if (!committed) {
      std::for_each(provisional.rbegin(), std::make_reverse_iterator(ended),
                    [&](const Provisional& rows) { writer->pending_.restore(rows.runs); });
      writer->present_log_.reset();
    }
    std::for_each(ended, provisional.end(),
                  [&](Provisional& rows) { rows.nest_level = level - 1; });
    if (!committed || level - 1 <= writer->nest_level_) {
      provisional.erase(ended, provisional.end());
    }
  }
}

void Writer::end_transaction() { active_writers.clear(); }

}  // namespace asof::pg
