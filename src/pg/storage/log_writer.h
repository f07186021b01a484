#pragma once

#include "pg/storage/backing_heap.h"
#include "pg/storage/counter.h"

namespace asof::pg {

// A Change, to be written.
struct NewChange {
  Trimming trimming;
  int64_t cut = kHighest;
  std::vector<Descriptor> overlays;
};

// Adds and removes the records of a table's log. The owner calls close().
class LogWriter {
 public:
  explicit LogWriter(const Table& table)
      : table_(table), log_(table.backing.log, RowExclusiveLock) {}

  // Opens what the next two need, so that they wait for nothing under TableLock::sequence().
  void prepare();
  // Gives the segment its sequence number.
  DrawnSequence add_write(Descriptor& segment, const Footprint& footprint, CommandId command,
                          int64_t replaces_from = 0);
  void add_change(NewChange change, CommandId command, int64_t replaces_from = 0);
  // The caller holds TableLock::manifest().
  void add_manifest(int64_t generation, Bytes record);

  // These return the bytes freed.
  int64_t remove_record(const LogState::Entry& entry);
  int64_t remove_manifest(int64_t generation);

  void close() { log_.close(); }

 private:
  template <class Encode>
  DrawnSequence append(const Footprint& footprint, CommandId command, Encode encode);
  void add_record(int64_t id, Bytes record, CommandId command);

  const Table& table_;
  BackingHeap log_;
};

std::string encode_manifest(const LoadedManifest& manifest);

// The command that this transaction's next rows belong to.
CommandId writing_command();
// A command cannot delete what it wrote itself.
void next_command();

}  // namespace asof::pg
