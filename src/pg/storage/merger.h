#pragma once

#include "pg/index/sidecars.h"
#include "pg/storage/heap_page_store.h"
#include "pg/storage/log_reader.h"

namespace asof::pg {

// Whether a worker would find something to merge or prune.
bool is_upkeep_due(const Table& table, const LogState& log);

// Replaces segments with their merge, in the current transaction. Several may work on one table at
// once, on different segments, so that a long merge does not hold up the short ones.
class Merger {
 public:
  // The store is open for writing.
  Merger(Table& table, HeapPageStore& store)
      : table_(table), store_(store), sidecars_(table, store) {}

  // Chooses the next merge that is due, and claims its inputs. Waits for nothing if `may_wait` is
  // false, then or later. Returns false if there is nothing to do now.
  bool plan(bool may_wait);
  const View& inputs() const { return inputs_; }
  // Does what plan() chose. Damage in the inputs is a warning, and they are not chosen again.
  // After `may_wait`, throws GiveWay if a transaction that has changed them goes on for long.
  void run();

  // Whether another merge was due as soon as the last had finished.
  bool is_more_due() const { return more_due_; }

  // Merges all that can be merged, and folds in every overlay.
  void compact();
  // Writes the sidecars that are due, and removes stray ones. Other merges and changes go on until
  // that is nearly done, and then wait for the transaction. Errors name `function`.
  void follow_indexes(const char* function);

  int64_t freed_bytes() const { return freed_bytes_; }

 private:
  std::shared_ptr<const LogState> read_log_for_merge(Snapshot (*snapshot)());
  bool claim_inputs(const LogState& log);
  bool claim_for_sidecars(const LogState& log);
  std::shared_ptr<const LogState> read_log_alone();
  void write_sidecars(const View& view, ProgressReport& progress);
  bool unless_damaged(const View& read, const std::function<void()>& work);
  std::shared_ptr<Segment> merge_inputs(ProgressReport& progress);
  Overlays take_over_overlays(const LogState& log, const std::shared_ptr<Segment>& merged);
  void publish(const LogState& log, const std::shared_ptr<Segment>& merged);

  Table& table_;
  HeapPageStore& store_;
  View inputs_;
  bool only_sidecars_ = false;  // the inputs stay, and get the sidecars that they lack
  NewSidecars sidecars_;
  const char* function_ = "asof.compact";
  int64_t freed_bytes_ = 0;
  bool more_due_ = false;
};

}  // namespace asof::pg
