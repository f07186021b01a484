#pragma once

#include "pg/storage/backing_heap.h"
#include "pg/storage/table.h"

namespace asof::pg {

// A number above every one drawn before, for a write or a segment.
// The caller holds TableLock::sequence().
int64_t draw_number(const Table& table);

// Adds and removes the records of a table's log. The owner calls close().
class LogWriter {
 public:
  explicit LogWriter(const Table& table)
      : table_(table), log_(table.backing.log, RowExclusiveLock) {}

  // Opens what add_write() needs, so that it waits for nothing under TableLock::sequence().
  void prepare();
  // Gives the segment its sequence number. The caller holds TableLock::sequence().
  void add_write(Descriptor& segment, CommandId command, int64_t replaces_from = 0);
  // The caller holds TableLock::sequence(), and no other transaction has a write in flight.
  void add_rewind(int64_t checkpoint);
  // The caller holds TableLock::manifest().
  void add_manifest(const LoadedManifest& manifest);

  // These return the bytes freed.
  int64_t remove_write(int64_t sequence);
  int64_t remove_manifest(int64_t generation) { return remove_write(-generation); }

  void close() { log_.close(); }

 private:
  void add_record(int64_t id, Bytes record, CommandId command);

  const Table& table_;
  BackingHeap log_;
};

}  // namespace asof::pg
