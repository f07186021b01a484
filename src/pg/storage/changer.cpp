#include "pg/storage/changer.h"

#include "core/history/repeats.h"
#include "pg/schema/catalog.h"
#include "pg/storage/change_record.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"

extern "C" {
#include "access/sysattr.h"
#include "access/xact.h"
}

namespace asof::pg {
namespace {

std::vector<Changer*> changers;

// The executor cannot check a foreign table's row again after a wait, so under READ COMMITTED the
// statement reads what has been committed by the time that it has the lock.
std::shared_ptr<const LogState> lock_and_read(Table& table, const TableLock& lock,
                                              Snapshot snapshot) {
  const TableContext context(table.relid);
  lock.acquire_past_turnstile();
  if (!IsolationUsesXactSnapshot()) {
    const CommandId command = snapshot->curcid;
    snapshot = present_snapshot();
    snapshot->curcid = command;
  }
  // This also asks for a manifest, without which changes that were rolled back would pile up.
  return read_log_cached(table, snapshot, LogPurpose::kQuery);
}

}  // namespace

std::shared_ptr<const LogState> lock_rows(EState* estate, Relation relation,
                                          const ExecRowMark& mark) {
  const Oid relid = RelationGetRelid(relation);
  const TableLock lock =
      mark.strength > LCS_FORSHARE ? TableLock::changing(relid) : TableLock::unchanging(relid);
  if (mark.waitPolicy == LockWaitError && !lock.try_acquire()) {
    throw SqlError(
        ERRCODE_LOCK_NOT_AVAILABLE,
        "could not obtain lock on the rows of history table " + pg::quoted(relation_name(relid)))
        .hint("One transaction at a time changes or locks a history table's rows. Try again.")
        .table(relid);
  }
  PendingStatement::flush_all(relid, estate->es_snapshot->curcid);
  return lock_and_read(*open_table(relation), lock, estate->es_snapshot);
}

Changer& Changer::of(EState* estate, Relation relation) {
  const auto found = std::ranges::find_if(changers, [&](const Changer* changer) {
    return changer->estate_ == estate && changer->table_->relid == RelationGetRelid(relation);
  });
  return found != changers.end() ? **found
                                 : *make_in<Changer>(estate->es_query_cxt, estate, relation);
}

Changer::Changer(EState* estate, Relation relation)
    : PendingStatement(relation, estate->es_output_cid, Kind::kChangesRows),
      estate_(estate),
      log_(lock_and_read(*table_, TableLock::changing(table_->relid), estate->es_snapshot)),
      reader_(log_->view, table_->definition.layout, store_),
      decoded_(table_->definition),
      changes_(table_->definition.layout, scratch_, SIZE_MAX) {
  changers.push_back(this);
}

Changer::~Changer() { std::erase(changers, this); }

bool Changer::take(int64_t number) {
  if (number < 0 || number >= log_->view.stored_rows()) {
    throw SqlError(ERRCODE_INTERNAL_ERROR, "the row to change did not come from the table's scan");
  }
  OffsetSet& taken = taken_[stripe_of(number)];
  if (taken.contains(offset_of(number))) {
    return false;
  }
  taken.insert(offset_of(number));
  number_ = number;
  old_row_ = nullptr;
  return true;
}

const Row& Changer::old_row() {
  if (old_row_ == nullptr) {
    old_row_ = reader_.read(number_);
    require_sound(old_row_ != nullptr, "a row is not where it was found");
  }
  return *old_row_;
}

void Changer::decode_old_row() {
  call([&] { ExecClearTuple(prepared_); });
  std::fill_n(prepared_->tts_isnull, prepared_->tts_tupleDescriptor->natts, true);
  decoded_.clear();
  decoded_.add(old_row());
  decoded_.copy_row(0, prepared_->tts_values, prepared_->tts_isnull);
}

TupleTableSlot* Changer::with_validity(const Row& row, bool exact) {
  return store_prepared(row,
                        exact ? neighbours(log_->view, store_, row.key, row.stamp) : Neighbours());
}

TupleTableSlot* Changer::old_tuple(bool exact_validity) {
  const TableContext context(table_->relid);
  decode_old_row();
  return with_validity(old_row(), exact_validity);
}

TupleTableSlot* Changer::prepare_update(TupleTableSlot* tuple, const Bitmapset* assigned,
                                        bool exact_validity) {
  const TableContext context(table_->relid);
  decode_old_row();
  call([&] { slot_getallattrs(tuple); });
  for (int i = 0; i < prepared_->tts_tupleDescriptor->natts; ++i) {
    if (assigned == nullptr ||
        bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, assigned)) {
      prepared_->tts_values[i] = tuple->tts_values[i];
      prepared_->tts_isnull[i] = tuple->tts_isnull[i];
    }
  }
  new_row_ = encoder_.encode(*prepared_);
  if (const Row& old = old_row(); new_row_.key != old.key || new_row_.stamp != old.stamp) {
    const char* part = new_row_.key != old.key                             ? "key"
                       : new_row_.stamp.checkpoint != old.stamp.checkpoint ? "checkpoint"
                                                                           : "version";
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, std::string("cannot change the ") + part +
                                                      " of a row of history table " +
                                                      pg::quoted(relation_name(table_->relid)))
        .hint("DELETE the row and INSERT it again with the new value.")
        .table(table_->relid);
  }
  return with_validity(new_row_, exact_validity);
}

void Changer::update_prepared() {
  const TableContext context(table_->relid);
  // Where the view may be out of date, even a row that stays the same must be checked for
  // conflicts.
  changes_.update(log_->view, old_row(), new_row_, overtaken_ || IsolationUsesXactSnapshot());
  if (table_->definition.replace_duplicates && log_->has_own_records && may_be_repeated()) {
    erase_own_losers();
  }
  check_memory();
}

// merge_own_records() makes this transaction's writes the latest. A copy among them that another
// transaction has replaced would then come back, and hide the update.
void Changer::erase_own_losers() {
  const View& view = log_->view;
  if (!foreign_) {
    View& foreign = foreign_.emplace();
    for (const LogState::Entry& entry : log_->entries) {
      if (entry.segment && entry.status != LogState::Status::kOwn &&
          entry.status != LogState::Status::kInFlight) {
        foreign.add(entry.segment);
      }
    }
  }
  if (foreign_->find(view.member_of_row(number_).descriptor().nonce) != nullptr) {
    changes_.erase_copies(view, store_, old_row().key, old_row().stamp, *foreign_);
  }
}

bool Changer::may_be_repeated() {
  const View& view = log_->view;
  const auto may_repeat = [&](Interval checkpoints) {
    return repeats_.may_repeat(view, checkpoints);
  };
  return may_repeat(view.member_of_row(number_).window.checkpoints) &&
         may_repeat(Window::of(old_row().stamp).checkpoints);
}

void Changer::erase() {
  const TableContext context(table_->relid);
  const View& view = log_->view;
  if (may_be_repeated()) {
    changes_.erase_copies(view, store_, old_row().key, old_row().stamp);
  } else {
    changes_.erase(view, number_);
  }
  check_memory();
}

bool Changer::on_conflict() const {
  if (overtaken_) {
    throw SqlError(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION,
                   "a row to be changed was already modified by an operation triggered by the "
                   "current command")
        .hint("Use an AFTER trigger instead of a BEFORE trigger to change other rows.")
        .table(table_->relid);
  }
  if (IsolationUsesXactSnapshot()) {
    throw SqlError(ERRCODE_T_R_SERIALIZATION_FAILURE,
                   "could not serialize access due to concurrent update")
        .hint("Retry the transaction.")
        .table(table_->relid);
  }
  // An insert has committed a copy during the statement. If that replaces rows, it came second.
  return !table_->definition.replace_duplicates;
}

void Changer::publish(HeapPageStore& store) {
  publish_change(*table_, store, log_->view, {{}, kHighest, changes_.write(store)}, command_,
                 [this] { return on_conflict(); });
}

}  // namespace asof::pg
