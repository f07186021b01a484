#include "pg/workers/requests.h"

#include <array>
#include <span>

extern "C" {
#include "access/xlog.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"
}

namespace asof::pg {
namespace {

constexpr size_t kMaxWorkers = 16;
constexpr size_t kMaxRequests = 256;
// One for young segments, and the others for long merges.
constexpr int kMaxWorkersPerDatabase = 3;
constexpr TimestampTz kStartTimeout = 30 * USECS_PER_SEC;

struct Request {
  Oid database;
  Oid relid;

  bool operator==(const Request&) const = default;
};

struct Worker {
  enum State : uint32 { kFree, kStarting, kReady, kBusy };

  State state;
  Request current;  // the database always; the table while it is worked on
  uint64 ticket;
  TimestampTz asked_at;
};

struct Queue {
  slock_t lock;
  uint64 last_ticket;
  size_t waiting;
  std::array<Request, kMaxRequests> requests;
  std::array<Worker, kMaxWorkers> workers;

  std::span<Request> pending() { return {requests.data(), waiting}; }

  int count_workers(Oid database, std::initializer_list<Worker::State> states) const {
    return static_cast<int>(std::ranges::count_if(workers, [&](const Worker& worker) {
      return worker.current.database == database &&
             std::ranges::find(states, worker.state) != states.end();
    }));
  }

  bool is_served(Oid database) const {
    return count_workers(database, {Worker::kStarting, Worker::kReady, Worker::kBusy}) > 0;
  }

  void release(Worker& worker) {
    const Oid database = worker.current.database;
    worker = {};
    if (!is_served(database)) {
      const auto is_orphan = [&](const Request& request) { return request.database == database; };
      waiting = std::remove_if(requests.begin(), requests.begin() + waiting, is_orphan) -
                requests.begin();
    }
  }
};

Queue& shared_queue() {
  static Queue* queue = nullptr;
  if (queue == nullptr) {
    call([] {
      bool found = false;
      LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
      queue = static_cast<Queue*>(ShmemInitStruct("asof_fdw merge queue", sizeof(Queue), &found));
      if (!found) {
        *queue = {};
        SpinLockInit(&queue->lock);
      }
      LWLockRelease(AddinShmemInitLock);
    });
  }
  return *queue;
}

// `body` is brief, calls nothing in PostgreSQL and throws nothing.
template <class Body>
auto with_queue(Body body) {
  Queue& queue = shared_queue();
  SpinLockAcquire(&queue.lock);
  const auto result = body(queue);
  SpinLockRelease(&queue.lock);
  return result;
}

void release_slot(int /*exit_code*/, Datum ticket) {
  with_queue([&](Queue& queue) {
    const auto found = std::ranges::find(queue.workers, DatumGetUInt64(ticket), &Worker::ticket);
    if (found != queue.workers.end()) {
      queue.release(*found);
    }
    return true;
  });
}

bool start_worker(uint64 ticket) {
  BackgroundWorker worker{};
  strlcpy(worker.bgw_name, "asof_fdw merger", sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, "asof_fdw merger", sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "asof_fdw", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "asof_merge_worker_main", sizeof worker.bgw_function_name);
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  worker.bgw_main_arg = UInt64GetDatum(ticket);
  return call([&] { return RegisterDynamicBackgroundWorker(&worker, nullptr); });
}

}  // namespace

bool ensure_merge_worker() {
  if (IsBinaryUpgrade || RecoveryInProgress()) {
    return false;
  }
  const TimestampTz now = GetCurrentTimestamp();
  uint64 ticket = 0;
  const bool available = with_queue([&](Queue& queue) {
    for (Worker& worker : queue.workers) {
      if (worker.state == Worker::kStarting && std::abs(now - worker.asked_at) > kStartTimeout) {
        queue.release(worker);
      }
    }
    if (queue.count_workers(MyDatabaseId, {Worker::kStarting, Worker::kReady}) > 0) {
      return true;
    }
    const auto free = std::ranges::find(queue.workers, Worker::kFree, &Worker::state);
    if (free != queue.workers.end() &&
        queue.count_workers(MyDatabaseId, {Worker::kBusy}) < kMaxWorkersPerDatabase) {
      ticket = ++queue.last_ticket;
      *free = {Worker::kStarting, {MyDatabaseId, InvalidOid}, ticket, now};
    }
    return false;
  });
  if (ticket == 0 || start_worker(ticket)) {
    return available || ticket != 0;
  }
  release_slot(0, UInt64GetDatum(ticket));
  return false;
}

void request_merge(Oid relid) {
  ensure_merge_worker();
  const Request request{MyDatabaseId, relid};
  with_queue([&](Queue& queue) {
    const bool adds = queue.is_served(MyDatabaseId) && queue.waiting < kMaxRequests &&
                      std::ranges::count(queue.pending(), request) == 0;
    if (adds) {
      queue.requests[queue.waiting++] = request;
    }
    return adds;
  });
}

bool is_merge_requested(Oid relid) {
  const Request request{MyDatabaseId, relid};
  return with_queue([&](Queue& queue) {
    return std::ranges::count(queue.pending(), request) > 0 ||
           std::ranges::count(queue.workers, request, &Worker::current) > 0;
  });
}

std::optional<WorkerSlot> WorkerSlot::attach(Datum ticket) {
  shared_queue();
  call([&] { before_shmem_exit(Shim<release_slot>::run, ticket); });
  return with_queue([&](Queue& queue) -> std::optional<WorkerSlot> {
    const auto found = std::ranges::find(queue.workers, DatumGetUInt64(ticket), &Worker::ticket);
    if (found == queue.workers.end()) {
      return std::nullopt;
    }
    found->state = Worker::kReady;
    return WorkerSlot(found - queue.workers.begin());
  });
}

Oid WorkerSlot::database() const { return shared_queue().workers[index_].current.database; }

Oid WorkerSlot::next_request() {
  return with_queue([&](Queue& queue) {
    Worker& worker = queue.workers[index_];
    worker.state = Worker::kReady;
    worker.current.relid = InvalidOid;
    const std::span<Request> pending = queue.pending();
    const auto found = std::ranges::find(pending, worker.current.database, &Request::database);
    if (found != pending.end()) {
      worker.current = *found;
      std::shift_left(found, pending.end(), 1);
      --queue.waiting;
    }
    return worker.current.relid;
  });
}

void WorkerSlot::become_busy() {
  const bool others_wait = with_queue([&](Queue& queue) {
    queue.workers[index_].state = Worker::kBusy;
    return std::ranges::count(queue.pending(), MyDatabaseId, &Request::database) > 0;
  });
  if (others_wait) {
    ensure_merge_worker();
  }
}

bool WorkerSlot::try_retire() {
  return with_queue([&](Queue& queue) {
    const bool idle = std::ranges::count(queue.pending(), MyDatabaseId, &Request::database) == 0;
    if (idle) {
      queue.release(queue.workers[index_]);
    }
    return idle;
  });
}

}  // namespace asof::pg
