// The locks that order a table's writers and mergers. They are advisory locks in a space of their
// own, so they show in pg_locks, take part in deadlock detection and go with an abort.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "storage/lock.h"
}

namespace asof::pg {

class TableLock {
 public:
  // Held for a moment, to draw a sequence number and add a write under it. Whoever holds it finds
  // in the log every write that will ever have a lower number.
  static TableLock sequence(Oid table) { return {table, kSequence, 0, ExclusiveLock}; }
  // Held from writing a manifest until the commit.
  static TableLock manifest(Oid table) { return {table, kManifest, 0, ExclusiveLock}; }
  // Held by the merge that will replace a segment.
  static TableLock segment(Oid table, int64_t last_write) {
    return {table, kSegment, static_cast<uint32>(last_write), ExclusiveLock};
  }
  // Shared by ordinary merges. A compaction takes it alone, since its commit may be far off.
  static TableLock merging(Oid table) { return {table, kMerging, 0, ShareLock}; }
  static TableLock compacting(Oid table) { return {table, kMerging, 0, ExclusiveLock}; }

  void acquire() const {
    call([&] { LockAcquire(&tag_, mode_, false, false); });
  }
  bool try_acquire() const {
    return call([&] { return LockAcquire(&tag_, mode_, false, true) != LOCKACQUIRE_NOT_AVAIL; });
  }
  void release() const {
    call([&] { LockRelease(&tag_, mode_, false); });
  }

 private:
  // SQL's advisory locks use 1 and 2.
  enum Kind : uint16 { kSequence = 0xA50F, kManifest, kSegment, kMerging };

  TableLock(Oid table, Kind kind, uint32 part, LOCKMODE mode) : mode_(mode) {
    SET_LOCKTAG_ADVISORY(tag_, MyDatabaseId, table, part, kind);
  }

  LOCKTAG tag_{};
  LOCKMODE mode_;
};

}  // namespace asof::pg
