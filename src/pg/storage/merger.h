#pragma once

#include "pg/storage/heap_page_store.h"
#include "pg/storage/log_reader.h"

namespace asof::pg {

// Replaces segments with their merge, in the current transaction. Several may work on one table at
// once, on different segments, so that a long merge does not hold up the short ones.
class Merger {
 public:
  // The store is open for writing.
  Merger(Table& table, HeapPageStore& store) : table_(table), store_(store) {}

  // Chooses the next merge that is due, and claims its inputs. Waits for nothing if `may_wait` is
  // false, then or later. Returns false if there is nothing to do now.
  bool plan(bool may_wait);
  int64_t planned_bytes() const { return inputs_.bytes(); }
  // Does what plan() chose. Damage in the inputs is a warning, and they are not chosen again.
  void run();

  // Whether another merge was due as soon as the last had finished.
  bool is_more_due() const { return more_due_; }

  // Merges all that can be merged.
  void compact();
  // Merges this transaction's own small writes, which no other process can see.
  void merge_own_writes();

  int64_t freed_bytes() const { return freed_bytes_; }

 private:
  std::shared_ptr<const LogState> read_log_for_merge(Snapshot (*snapshot)());
  bool claim_inputs(const LogState& log);
  std::optional<Descriptor> merge_inputs();
  void publish(const LogState& log, const std::optional<Descriptor>& merged);
  bool is_input(const LogState::Entry& entry) const;

  Table& table_;
  HeapPageStore& store_;
  View inputs_;
  int64_t freed_bytes_ = 0;
  bool more_due_ = false;
};

}  // namespace asof::pg
