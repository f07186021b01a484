#include "pg/storage/uniqueness.h"

#include "core/history/repeats.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"

extern "C" {
#include "storage/lmgr.h"
}

namespace asof::pg {
namespace {

bool repeats_in_flight(Segment& added, const LogState::Entry& entry, HeapPageStore& store) {
  // Later writes wait for this one, and waiting for them too would deadlock.
  const Descriptor& other = entry.segment->descriptor();
  if (other.first_write >= added.descriptor().last_write ||
      !other.window.overlaps(added.descriptor().window)) {
    return false;
  }
  View view;
  view.add(entry.segment, entry.cut);
  try {
    return find_repeat(added, view, store).has_value();
  } catch (const Error&) {
    // No snapshot keeps an aborted write's pages from vacuum.
    store.unpin_all();
    if (!has_aborted(entry.writer)) {
      throw;
    }
    return false;
  }
}

}  // namespace

void check_uniqueness(Table& table, HeapPageStore& store, const Descriptor& added,
                      std::shared_ptr<const LogState> before) {
  Segment segment(added, table.definition.layout);
  for (std::shared_ptr<const LogState> log = std::move(before);;) {
    View others;
    for (const View::Member& member : log->view) {
      if (member.window.overlaps(added.window) &&
          member.segment->descriptor().nonce != added.nonce) {
        others.add(member);
      }
    }
    if (std::optional<RepeatedRow> repeat = find_repeat(segment, others, store)) {
      throw std::move(*repeat);
    }

    const auto rival = std::ranges::find_if(log->entries, [&](const LogState::Entry& entry) {
      return entry.status == LogState::Status::kInFlight && entry.segment &&
             repeats_in_flight(segment, entry, store);
    });
    if (rival == log->entries.end()) {
      return;
    }
    call([&] { XactLockTableWait(rival->writer, nullptr, nullptr, XLTW_None); });

    const TableLock lock = TableLock::sequence(table.relid);
    lock.acquire();
    log = read_log(table, present_snapshot(), LogPurpose::kUniqueness);
    lock.release();
  }
}

}  // namespace asof::pg
