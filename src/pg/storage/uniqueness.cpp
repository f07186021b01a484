#include "pg/storage/uniqueness.h"

#include "core/history/changes.h"
#include "core/history/repeats.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"

extern "C" {
#include "storage/lmgr.h"
}

namespace asof::pg {
namespace {

using Entry = LogState::Entry;

// The first record in flight that passes `test`, or null.
template <class Test>
const Entry* find_in_flight(const LogState& log, HeapPageStore& store, Test test) {
  for (const Entry& entry : log.entries) {
    try {
      if (entry.status == LogState::Status::kInFlight && test(entry)) {
        return &entry;
      }
    } catch (const Error&) {
      // No snapshot keeps an aborted record's pages from vacuum.
      store.unpin_all();
      if (!has_aborted(entry.writer)) {
        throw;
      }
    }
  }
  return nullptr;
}

bool repeats(Segment& added, const Entry& entry, HeapPageStore& store) {
  // Later writes wait for this one, and waiting for them too would deadlock.
  if (!entry.segment || entry.segment->descriptor().first_write >= added.descriptor().last_write ||
      !entry.segment->descriptor().window.overlaps(added.descriptor().window)) {
    return false;
  }
  View view;
  view.add(entry.segment, entry.cut);
  return find_repeat(added, view, store).has_value();
}

// The record whose fate decides whether the segment repeats a row, or null if it does not.
const Entry* find_rival(const Table& table, HeapPageStore& store, Segment& added,
                        const LogState& log) {
  View others;
  for (const View::Member& member : log.view) {
    if (member.window.overlaps(added.descriptor().window) &&
        member.descriptor().nonce != added.descriptor().nonce) {
      others.add(member);
    }
  }
  std::optional<RepeatedRow> repeat = find_repeat(added, others, store);
  if (!repeat) {
    return find_in_flight(log, store,
                          [&](const Entry& entry) { return repeats(added, entry, store); });
  }
  const Entry* deleting = find_in_flight(log, store, [&](const Entry& entry) {
    return entry.change &&
           !contains(with_overlays(others, entry.change->overlays, table.definition.layout), store,
                     repeat->key, repeat->stamp);
  });
  if (deleting == nullptr) {
    throw std::move(*repeat);
  }
  return deleting;
}

}  // namespace

bool is_surely_new(Table& table, HeapPageStore& store, RecentRecords recent,
                   const std::function<bool(const View&)>& has_any) {
  const std::shared_ptr<const LogState> settled = read_settled_log(table, recent);
  try {
    return settled && !has_any(settled->view);
  } catch (const Error&) {
    // Most likely merged and vacuumed since. If it is damage, the present log leads to it too.
    store.unpin_all();
    return false;
  }
}

void check_uniqueness(Table& table, HeapPageStore& store, const Descriptor& added,
                      RecentRecords earlier) {
  Segment segment(added, table.definition.layout);
  if (earlier.last_alike < kHighest && is_surely_new(table, store, earlier, [&](const View& view) {
        return find_repeat(segment, view, store).has_value();
      })) {
    return;
  }
  for (;;) {
    const TableLock lock = TableLock::sequence(table.relid);
    lock.acquire();
    const std::shared_ptr<const LogState> log =
        read_log(table, present_snapshot(), LogPurpose::kUniqueness);
    lock.release();
    const Entry* rival = find_rival(table, store, segment, *log);
    if (rival == nullptr) {
      return;
    }
    call([&] { XactLockTableWait(rival->writer, nullptr, nullptr, XLTW_None); });
  }
}

}  // namespace asof::pg
