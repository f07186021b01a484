#pragma once

#include <unordered_map>

#include "core/history/changes.h"
#include "core/history/repeats.h"
#include "core/history/row_reader.h"
#include "pg/storage/pending_statement.h"
#include "pg/storage/row_batch.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace asof::pg {

// One statement's updates and deletions in one table, which become overlays. Rows are named by
// their numbers in log()'s view, which the statement's scan must read.
class Changer final : public PendingStatement {
 public:
  // Makes it if need be, which waits for other transactions' changes and keeps out new ones.
  static Changer& of(EState* estate, Relation relation);

  Changer(EState* estate, Relation relation);
  ~Changer();

  const std::shared_ptr<const LogState>& log() const { return log_; }

  // Makes it the row that the functions below work on. False if the statement has changed it.
  bool take(int64_t number);

  // These return a tuple as the table gives it, until the next call.
  TupleTableSlot* old_tuple(bool exact_validity);
  // `assigned` are the columns to take from `tuple`, as ExecGetUpdatedCols() gives them; null for
  // all.
  TupleTableSlot* prepare_update(TupleTableSlot* tuple, const Bitmapset* assigned,
                                 bool exact_validity);

  void update_prepared();
  void erase();

 private:
  PendingRows& pending() override { return changes_.buffer(); }
  void publish(HeapPageStore& store) override;

  const Row& old_row();
  void decode_old_row();
  TupleTableSlot* with_validity(const Row& row, bool exact);
  bool may_be_repeated();
  void erase_own_losers();
  bool on_conflict() const;

  const EState* const estate_;
  const std::shared_ptr<const LogState> log_;
  RowReader reader_;
  RowBatch decoded_;
  Changes changes_;
  std::unordered_map<int64_t, OffsetSet> taken_;  // by stripe
  RepeatBounds repeats_;
  std::optional<View> foreign_;  // the segments that others wrote, once needed
  int64_t number_ = 0;
  const Row* old_row_ = nullptr;  // null until it is needed
  Row new_row_;
};

// For SELECT ... FOR UPDATE and its kin. It waits for other transactions' changes to any row, keeps
// new ones out, and reads as a change would.
std::shared_ptr<const LogState> lock_rows(EState* estate, Relation relation,
                                          const ExecRowMark& mark);

}  // namespace asof::pg
