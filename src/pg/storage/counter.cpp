#include "pg/storage/counter.h"

#include "pg/schema/fill.h"
#include "pg/storage/backing_heap.h"
#include "pg/storage/locks.h"
#include "pg/storage/shared_memory.h"
#include "pg/storage/subscription.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_authid_d.h"
#include "storage/spin.h"
#include "utils/fmgrprotos.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// With more tables being written, the one that has been quiet longest loses its counter.
constexpr size_t kCounters = 64;
constexpr int64_t kReservedAtOnce = 1024;
// A row sets three marks. A false alarm is rare until a few hundred rows follow the manifest.
constexpr size_t kMarks = 2048;
constexpr int kMarksOfRow = 3;

struct Counter {
  slock_t lock;
  Oid database;
  Oid sequence;
  TimestampTz last_used;
  int64_t next;
  int64_t reserved_end;
  uint64_t records;
  int64_t last_large;
  std::array<int64_t, kMarks> marks;  // the last number whose rows set each

  bool is_of(const Table& table) const {
    return database == MyDatabaseId && sequence == table.backing.sequence;
  }
  int64_t& mark(uint64_t hash, int which) { return marks[(hash >> (16 * which)) % kMarks]; }

  RecentRecords recent(const Footprint& footprint) {
    RecentRecords found{last_large, footprint.is_large() ? kHighest : last_large};
    for (const uint64_t hash : footprint.hashes()) {
      int64_t last = kHighest;
      for (int which = 0; which < kMarksOfRow; ++which) {
        last = std::min(last, mark(hash, which));
      }
      found.last_alike = std::max(found.last_alike, last);
    }
    return found;
  }

  void note(const Footprint& footprint, int64_t number) {
    last_large = footprint.is_large() ? number : last_large;
    for (const uint64_t hash : footprint.hashes()) {
      for (int which = 0; which < kMarksOfRow; ++which) {
        mark(hash, which) = number;
      }
    }
  }
};

using Counters = std::array<Counter, kCounters>;

void prepare_counters(void* memory) {
  for (Counter& counter : *static_cast<Counters*>(memory)) {
    SpinLockInit(&counter.lock);
  }
}

Counters& shared_counters() {
  static auto* const counters = static_cast<Counters*>(
      shared_memory("asof_fdw counters", sizeof(Counters), prepare_counters));
  return *counters;
}

// `body` is brief, calls nothing in PostgreSQL and throws nothing.
template <class Body>
auto with_slot(size_t slot, Body body) {
  Counter& counter = shared_counters()[slot];
  SpinLockAcquire(&counter.lock);
  const auto result = body(counter);
  SpinLockRelease(&counter.lock);
  return result;
}

// Returns false if the table has no counter.
template <class Body>
bool with_counter(const Table& table, Body body) {
  for (size_t tried = 0; tried < kCounters; ++tried) {
    const bool found = with_slot(table.counter_slot, [&](Counter& counter) {
      if (counter.is_of(table)) {
        body(counter);
      }
      return counter.is_of(table);
    });
    if (found) {
      return true;
    }
    table.counter_slot = (table.counter_slot + 1) % kCounters;
  }
  return false;
}

// Gives the first number reserved. By setval(), because nextval() would change what lastval() tells
// the user's session.
int64_t advance_sequence(const Table& table, int64_t at_least) {
  return call([&] {
    Oid user = InvalidOid;
    int security = 0;
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);

    const Datum sequence = ObjectIdGetDatum(table.backing.sequence);
    LOCAL_FCINFO(last, 1);
    InitFunctionCallInfoData(*last, nullptr, 1, InvalidOid, nullptr, nullptr);
    last->args[0] = {sequence, false};
    const int64_t previous = DatumGetInt64(pg_sequence_last_value(last));
    const int64_t first = std::max(last->isnull ? 0 : previous, at_least - 1);
    // Fails at the sequence's limit.
    DirectFunctionCall2(int8pl, Int64GetDatum(first), Int64GetDatum(kReservedAtOnce + 1));
    DirectFunctionCall2(setval_oid, sequence, Int64GetDatum(first + kReservedAtOnce));

    SetUserIdAndSecContext(user, security);
    return first + 1;
  });
}

int64_t after_stored_segments(const Table& table) {
  BackingHeap blocks(table.backing.blocks, AccessShareLock);
  BackingScan scan(blocks, SnapshotAny);
  scan.seek({0, kHighest - 1});
  const std::optional<BackingScan::Indexed> last = scan.next_indexed(BackwardScanDirection);
  scan.end();
  blocks.close();
  return last ? last->id + 1 : 1;
}

size_t quietest_slot() {
  std::array<TimestampTz, kCounters> used{};
  for (size_t slot = 0; slot < kCounters; ++slot) {
    used[slot] = with_slot(slot, [](const Counter& counter) { return counter.last_used; });
  }
  return std::ranges::min_element(used) - used.begin();
}

// The caller holds TableLock::numbering().
void reserve_numbers(const Table& table, int64_t at_least, TimestampTz now) {
  bool needed = true;
  const bool has_counter = with_counter(table, [&](const Counter& counter) {
    needed = counter.next < at_least || counter.next == counter.reserved_end;
    at_least = std::max(at_least, counter.reserved_end);
  });
  if (!needed) {
    return;
  }
  const int64_t first = advance_sequence(table, std::max(at_least, after_stored_segments(table)));
  table.counter_slot = has_counter ? table.counter_slot : quietest_slot();
  with_slot(table.counter_slot, [&](Counter& counter) {
    if (!counter.is_of(table) || counter.next != first) {
      counter.database = MyDatabaseId;
      counter.sequence = table.backing.sequence;
      counter.records = 0;
      counter.last_large = first - 1;
      counter.marks.fill(0);
    }
    counter.last_used = now;
    counter.next = first;
    counter.reserved_end = first + kReservedAtOnce;
    return true;
  });
}

// Calls `use(counter, number)` under the counter's lock.
template <class Use>
void draw(const Table& table, Use use) {
  refuse_if_subscribed(table);
  // Logical replication copies a table's storage without its sequence.
  const int64_t at_least = table.last_read ? table.last_read->next_sequence : 1;
  const TimestampTz now = GetCurrentStatementStartTimestamp();
  for (bool drawn = false;;) {
    with_counter(table, [&](Counter& counter) {
      drawn = at_least <= counter.next && counter.next < counter.reserved_end;
      if (drawn) {
        counter.last_used = now;
        use(counter, counter.next++);
      }
    });
    if (drawn) {
      return;
    }
    const TableLock lock = TableLock::numbering(table.relid);
    lock.acquire();
    reserve_numbers(table, at_least, now);
    lock.release();
  }
}

void forget_counters() {
  for (size_t slot = 0; slot < kCounters; ++slot) {
    with_slot(slot, [](Counter& counter) {
      if (counter.database == MyDatabaseId) {
        counter.database = InvalidOid;
        counter.last_used = 0;
      }
      return true;
    });
  }
}

}  // namespace

RecentRecords recent_records(const Table& table, const Footprint& footprint) {
  RecentRecords recent;
  with_counter(table, [&](Counter& counter) { recent = counter.recent(footprint); });
  return recent;
}

DrawnSequence draw_sequence(const Table& table, const Footprint& footprint) {
  DrawnSequence drawn{};
  draw(table, [&](Counter& counter, int64_t number) {
    drawn = {number, counter.recent(footprint), ++counter.records};
    counter.note(footprint, number);
  });
  return drawn;
}

int64_t draw_segment_id(const Table& table) {
  int64_t id = 0;
  draw(table, [&](Counter& /*counter*/, int64_t number) { id = number; });
  return id;
}

}  // namespace asof::pg

// The constraint of every page that SQL writes, as a restore or a subscription does. No counter
// knows of those records, and a page does not say which table it is for.
ASOF_SQL_FUNCTION(asof_admit_page) {
  const bool admitted = asof::pg::may_restore();
  if (admitted) {
    asof::pg::forget_counters();
  }
  PG_RETURN_BOOL(admitted);
}
