// The locks that order a table's writers and mergers. They are advisory locks in a space of their
// own, so they show in pg_locks, take part in deadlock detection and go with an abort.
#pragma once

#include <chrono>

#include "core/segment/page_store.h"
#include "pg/boundary/boundary.h"

extern "C" {
#include "storage/lock.h"
}

namespace asof::pg {

class TableLock {
 public:
  // Shared for a moment, to draw a sequence number and add a record under it.
  static TableLock appending(Oid table) { return {table, kSequence, 0, ShareLock}; }
  // Whoever holds this finds in the log every record whose number has been drawn.
  static TableLock sequence(Oid table) { return {table, kSequence, 0, ExclusiveLock}; }
  // Held to reserve more numbers.
  static TableLock numbering(Oid table) { return {table, kNumbering, 0, ExclusiveLock}; }
  // Held from writing a manifest until the commit, and while overlays are fitted to the segments.
  static TableLock manifest(Oid table) { return {table, kManifest, 0, ExclusiveLock}; }
  // Held by the merge that will replace a segment.
  static TableLock segment(Oid table, int64_t last_write) {
    return {table, kSegment, static_cast<uint32>(last_write), ExclusiveLock};
  }
  // Shared by ordinary merges. A compaction takes it alone, since its commit may be far off.
  static TableLock merging(Oid table) { return {table, kMerging, 0, ShareLock}; }
  static TableLock compacting(Oid table) { return {table, kMerging, 0, ExclusiveLock}; }

  // Held by whoever changes stored rows, until the commit.
  static TableLock changing(Oid table) { return {table, kChanging, 0, ExclusiveLock}; }
  // Keeps new changes from starting. A worker never queues for a lock that a user's transaction may
  // keep, since a deadlock could fail that transaction; it holds this and polls.
  static TableLock turnstile(Oid table) { return {table, kTurnstile, 0, ExclusiveLock}; }
  static void acquire_for_changes(Oid table) { changing(table).acquire_past_turnstile(); }
  // Keeps changes out, for FOR SHARE.
  static TableLock unchanging(Oid table) { return {table, kChanging, 0, ShareLock}; }
  void acquire_past_turnstile() const;

  void acquire() const {
    call([&] { LockAcquire(&tag_, mode_, false, false); });
  }
  bool try_acquire() const {
    return call([&] { return LockAcquire(&tag_, mode_, false, true) != LOCKACQUIRE_NOT_AVAIL; });
  }
  void release() const {
    call([&] { LockRelease(&tag_, mode_, false); });
  }

  // Whether someone else has it alone, or waits to.
  bool is_wanted() const { return is_contended(tag_); }
  // LockHasWaiters() cannot tell for a fast-path lock, so this asks as a newcomer would, in a mode
  // that the caller does not hold.
  static bool is_contended(const LOCKTAG& tag, LOCKMODE mode = RowShareLock);

 private:
  // SQL's advisory locks use 1 and 2.
  enum Kind : uint16 {
    kSequence = 0xA50F,
    kManifest,
    kSegment,
    kMerging,
    kNumbering,
    kChanging,
    kTurnstile
  };

  TableLock(Oid table, Kind kind, uint32 part, LOCKMODE mode) : mode_(mode) {
    SET_LOCKTAG_ADVISORY(tag_, MyDatabaseId, table, part, kind);
  }

  LOCKTAG tag_{};
  LOCKMODE mode_;
};

// Thrown where a worker finds that someone else should go first. It rolls back, and tries later.
struct GiveWay : std::exception {};

// Naps and polls the store until `done`. Throws GiveWay when its patience runs out.
void poll_until(PageStore& store, std::chrono::steady_clock::duration patience,
                const std::function<bool()>& done);

}  // namespace asof::pg
