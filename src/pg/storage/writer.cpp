#include "pg/storage/writer.h"

#include "pg/index/sidecars.h"
#include "pg/storage/horizon.h"
#include "pg/storage/log_reader.h"
#include "pg/storage/log_writer.h"
#include "pg/storage/transaction.h"
#include "pg/storage/uniqueness.h"

namespace asof::pg {

Writer::Writer(Relation relation, Options options)
    : PendingStatement(relation, options.command, Kind::kAddsRows),
      options_(options),
      pending_(table_->definition.layout, scratch_,
               table_->definition.replace_duplicates ? OnRepeat::kReplace : OnRepeat::kThrow,
               options.skip_repeats || options.exact_validity) {}

const LogState& Writer::present_log() {
  if (!present_log_) {
    present_log_ = read_present(*table_);
  }
  return *present_log_;
}

void Writer::forget_log() {
  present_log_.reset();
  horizon_.reset();
}

int64_t Writer::horizon() {
  if (!horizon_) {
    const std::shared_ptr<const LogState> settled =
        present_log_ ? nullptr : read_settled_log(*table_, recent_records(*table_, {}));
    horizon_ = (settled ? *settled : present_log()).trimming.horizon;
  }
  return *horizon_;
}

bool Writer::is_stored(const Row& row) {
  if (!present_log_ && !footprint_.is_large() &&
      is_surely_new(*table_, store_, recent_records(*table_, Footprint::of(row)),
                    [&](const View& view) { return contains(view, store_, row.key, row.stamp); })) {
    return false;
  }
  while (contains(present_log().view, store_, row.key, row.stamp)) {
    if (!flush_own_changes()) {
      return true;
    }
  }
  return false;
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
  const Row& row = prepared_row_ = encoder_.encode(*prepared_);

  Neighbours found;
  if (options_.exact_validity) {
    found = neighbours(present_log().view, store_, row.key, row.stamp);
    found.include(pending_.neighbours(row.key, row.stamp));
  }
  return store_prepared(row, found);
}

bool Writer::add_prepared() {
  const TableContext context(table_->relid);
  Row& row = prepared_row_;
  if (options_.skip_repeats) {
    if (row.stamp.checkpoint < horizon() || pending_.contains(row.key, row.stamp) ||
        is_stored(row)) {
      return false;
    }
    row.flags |= kWeak;
  } else if (row.stamp.checkpoint < horizon()) {
    throw below_horizon(*table_, horizon(), row.stamp.checkpoint)
        .hint("Use ON CONFLICT DO NOTHING to skip the rows below the horizon.");
  }
  pending_.add(row);
  footprint_.add(row);
  check_memory();
  return true;
}

void Writer::publish(HeapPageStore& store) {
  const bool must_be_unique = !options_.skip_repeats && !table_->definition.replace_duplicates;
  Descriptor segment = pending_.write(store);
  segment.flags |= must_be_unique ? 0 : uint32_t{kMayRepeat};
  add_sidecars(*table_, store, segment);
  LogWriter writer(*table_);
  const DrawnSequence drawn = writer.add_write(segment, footprint_, command_);
  writer.close();
  note_write(*table_, present_log_.get(), segment, drawn);
  if (must_be_unique) {
    check_uniqueness(*table_, store, segment, drawn.earlier);
  }
}

}  // namespace asof::pg
