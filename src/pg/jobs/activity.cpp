#include "pg/jobs/activity.h"

extern "C" {
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "storage/spin.h"
}

namespace asof::pg {
namespace {

// The board must fit in the shared memory that the server leaves for libraries loaded late.
constexpr size_t kMaxFollowers = 64;

struct Entry {
  Oid database;  // InvalidOid if the entry is free
  NameData job;
  Activity activity;
};

struct Board {
  slock_t lock;
  std::array<Entry, kMaxFollowers> entries;
};

Board* board = nullptr;
Entry* my_entry = nullptr;
Activity unpublished;

void attach() {
  call([] {
    if (board != nullptr) {
      return;
    }
    bool found = false;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    board = static_cast<Board*>(ShmemInitStruct("asof_fdw followers", sizeof(Board), &found));
    if (!found) {
      *board = {};
      SpinLockInit(&board->lock);
    }
    LWLockRelease(AddinShmemInitLock);
  });
}

void release_entry(int /*exit_code*/, Datum /*argument*/) {
  SpinLockAcquire(&board->lock);
  my_entry->database = InvalidOid;
  SpinLockRelease(&board->lock);
}

}  // namespace

std::optional<Activity> activity_of(const std::string& job) {
  attach();
  std::optional<Activity> found;
  SpinLockAcquire(&board->lock);
  for (const Entry& entry : board->entries) {
    if (entry.database == MyDatabaseId && job == NameStr(entry.job)) {
      found = entry.activity;
    }
  }
  SpinLockRelease(&board->lock);
  return found;
}

void claim_activity(const std::string& job) {
  if (my_entry != nullptr) {
    return;
  }
  attach();
  SpinLockAcquire(&board->lock);
  auto* const free = std::ranges::find(board->entries, InvalidOid, &Entry::database);
  if (free != board->entries.end()) {
    my_entry = free;
    *my_entry = {.database = MyDatabaseId, .job = {}, .activity = {.pid = MyProcPid}};
    strlcpy(NameStr(my_entry->job), job.c_str(), NAMEDATALEN);
  }
  SpinLockRelease(&board->lock);
  if (my_entry == nullptr) {
    throw SqlError(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                   "a server can run at most " + std::to_string(kMaxFollowers) + " followers")
        .hint("Pause another job.");
  }
  call([] { before_shmem_exit(release_entry, 0); });
}

Activity& my_activity() { return unpublished; }

void publish_activity() {
  if (my_entry == nullptr) {
    return;
  }
  unpublished.pid = MyProcPid;
  SpinLockAcquire(&board->lock);
  my_entry->activity = unpublished;
  SpinLockRelease(&board->lock);
}

}  // namespace asof::pg
