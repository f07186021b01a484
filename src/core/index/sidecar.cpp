#include "core/index/sidecar.h"

#include "core/history/pending_rows.h"
#include "core/segment/verify.h"

namespace asof {
namespace {

Cell distance_between(int64_t from, int64_t to) {
  return Cell::of_integer(static_cast<int64_t>(static_cast<uint64_t>(to) - from));
}

// Their sum is the same for the same entries in any order.
uint64_t digest_of(const IndexEntry& entry) {
  const IndexEntry::Successor successor = entry.successor.value_or(IndexEntry::Successor{-1, 0});
  const std::array numbers{entry.first_row, entry.checkpoints.min, entry.checkpoints.max,
                           successor.row, successor.checkpoint};
  return hash_bytes(entry.value, hash_bytes(entry.key, hash_bytes(bytes_of(numbers))));
}

uint64_t digest_of_stored(const Sidecar& stored, const SecondaryIndex& index, PageStore& store) {
  if (stored.empty()) {
    return 0;
  }
  Segment sidecar(Descriptor::decode(stored.descriptor), index.sidecar_layout());
  uint64_t digest = 0;
  Arena unpacked;
  Cursor cursor(sidecar, nullptr, store, {}, false);
  for (bool more = cursor.start({}); more; more = cursor.next_row()) {
    const StoredEntry entry(sidecar, *cursor.block(), cursor.row());
    digest += digest_of({cursor.key(), entry.key(store, unpacked), entry.first_row(),
                         entry.checkpoints(), entry.successor()});
    unpacked.reset();
  }
  return digest;
}

std::vector<std::string> verify_part(const IndexedPart& part, const SecondaryIndex& index,
                                     PageStore& store, bool has_same_values) {
  const Sidecar* sidecar = part.sidecar(index);
  if (sidecar == nullptr) {
    return {};
  }
  try {
    std::vector<std::string> problems;
    if (!sidecar->empty()) {
      problems = verify_segment(Descriptor::decode(sidecar->descriptor), store);
    }
    if (problems.empty() && has_same_values) {
      uint64_t digest = 0;
      for_each_entry(part, index, store,
                     [&](const IndexEntry& entry) { digest += digest_of(entry); });
      require_sound(digest == digest_of_stored(*sidecar, index, store),
                    "its entries do not match the rows");
    }
    return problems;
  } catch (const Error& error) {
    return {error.what()};
  }
}

}  // namespace

std::vector<ColumnSpec> sidecar_columns() {
  return {{kTableKey + 1, ColumnKind::kBytes, 0},
          {kSpan + 1, ColumnKind::kInteger, 0},
          {kSuccessorRow + 1, ColumnKind::kInteger, 0},
          {kSuccessorCheckpoint + 1, ColumnKind::kInteger, 0}};
}

Sidecar write_sidecar(const IndexedPart& part, const SecondaryIndex& index, PageStore& store,
                      PageStore& scratch, size_t memory, const Progress& progress) {
  PendingRows sorted(index.sidecar_layout(), scratch, OnRepeat::kReplace, false);
  int64_t reported = 0;
  for_each_entry(part, index, store, [&](const IndexEntry& entry) {
    const int64_t first = entry.checkpoints.min;
    std::array cells{Cell::of_bytes(entry.key), distance_between(first, entry.checkpoints.max),
                     Cell(), Cell()};
    if (entry.successor) {
      cells[kSuccessorRow] = distance_between(entry.first_row, entry.successor->row);
      cells[kSuccessorCheckpoint] = distance_between(first, entry.successor->checkpoint);
    }
    sorted.add({entry.value, {entry.first_row, first}, 0, cells});
    if (sorted.memory() > memory) {
      sorted.spill();
    }
    if (progress && !part.is_overlay() && entry.first_row >= reported + kRowsPerReport) {
      progress(reported = entry.first_row);
    }
  });
  return {index.signature(), sorted.empty() ? "" : sorted.write(store).encode()};
}

std::vector<std::string> verify_sidecars(const View::Member& member, const SecondaryIndex& index,
                                         PageStore& store) {
  const Segment* newest = nullptr;
  for_each_part(member, index, [&](const IndexedPart& part) { newest = &part.stored; });
  std::vector<std::string> problems;
  for_each_part(member, index, [&](const IndexedPart& part) {
    // An overlay's entries keep the values that its rows had when they were made. Later overlays
    // replace those, and merging earlier ones forgets what they gave to rows that are deleted.
    const bool has_same_values =
        !part.is_overlay() || (&part.stored == newest &&
                               (index.columns().size() == 1 || member.overlays->deletions() == 0));
    std::ranges::move(verify_part(part, index, store, has_same_values),
                      std::back_inserter(problems));
  });
  return problems;
}

}  // namespace asof
