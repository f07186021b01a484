// Advisory locks in a space of their own, as in storage/locks.h. They outlast an abort if they are
// taken for the session.
#pragma once

#include "core/base/bytes.h"
#include "pg/follower/connection.h"

extern "C" {
#include "storage/lock.h"
}

namespace asof::pg {

class JobLock {
 public:
  // Held by a job's worker from its start to its exit, so that a second one leaves.
  static JobLock presence(const std::string& job) { return {job, kPresence, true}; }
  // Held by the worker while it follows. It lets go after every error, and so after a cancel.
  static JobLock following(const std::string& job) { return {job, kFollowing, true}; }
  // The same lock, held by a procedure until its transaction ends.
  static JobLock controlling(const std::string& job) { return {job, kFollowing, false}; }

  // It polls, since a wait that is cancelled as it is granted would leave a session's lock held.
  void acquire(const std::function<void()>& while_waiting = [] {}) const {
    while (!try_acquire()) {
      while_waiting();
      doze(std::chrono::milliseconds(5));
    }
  }
  bool try_acquire() const {
    return call([&] {
      return LockAcquire(&tag_, ExclusiveLock, for_session_, true) != LOCKACQUIRE_NOT_AVAIL;
    });
  }
  void release() const {
    call([&] { LockRelease(&tag_, ExclusiveLock, for_session_); });
  }

 private:
  enum Kind : uint16 { kPresence = 0xA5F0, kFollowing };

  JobLock(const std::string& job, Kind kind, bool for_session) : for_session_(for_session) {
    const uint64_t hash = hash_bytes(job);
    SET_LOCKTAG_ADVISORY(tag_, MyDatabaseId, static_cast<uint32>(hash >> 32),
                         static_cast<uint32>(hash), kind);
  }

  LOCKTAG tag_{};
  bool for_session_;
};

}  // namespace asof::pg
