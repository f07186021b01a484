// Asks for merges, and starts workers to do them. The queue is a few kilobytes of the spare shared
// memory that every server has, so the library need not be preloaded. Losing a request is harmless:
// whoever next finds a merge due asks again.
#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// Whether this database has a worker that will soon look at requests, starting one if need be.
bool ensure_merge_worker();
void request_merge(Oid relid);
// Whether a merge of the table is waiting for a worker or running in one.
bool is_merge_requested(Oid relid);

// A worker's side of the queue.
class WorkerSlot {
 public:
  // Empty if the slot was given up while the worker was starting.
  static std::optional<WorkerSlot> attach(Datum ticket);

  Oid database() const;
  // Ends the last request and takes the next; InvalidOid if there is none.
  Oid next_request();
  // Says that the present request will take long, so that others need another worker.
  void become_busy();
  // Gives the slot up, unless a request has just arrived.
  bool try_retire();

 private:
  explicit WorkerSlot(size_t index) : index_(index) {}

  size_t index_;
};

}  // namespace asof::pg
