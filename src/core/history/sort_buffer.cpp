#include "core/history/sort_buffer.h"

#include <algorithm>

#include "core/history/repeats.h"

namespace asof {
namespace {

constexpr size_t kIndexNodeSize = 80;
// Rows that share a head are sorted by the next one, unless they are few or it keeps happening.
constexpr size_t kFewRows = 16;
constexpr int kMaxSortLevels = 16;
constexpr size_t kPrefetchDistance = 16;

}  // namespace

void Neighbours::include(const Neighbours& other) {
  previous = std::max(previous, other.previous);
  if (other.next && (!next || other.next < next)) {
    next = other.next;
  }
}

void SortBuffer::add(const Row& row) {
  if (row.key.size() > kMaxKeySize) {
    throw Error(Error::Kind::kLimit, "a key of " + std::to_string(row.key.size()) +
                                         " bytes is over the limit of " +
                                         std::to_string(kMaxKeySize));
  }
  const auto has_bytes = [&](size_t i) {
    return layout_.columns[i].kind == ColumnKind::kBytes && !row.cells[i].is_null();
  };
  size_t size = sizeof(Record) + row.cells.size_bytes() + row.key.size();
  for (size_t i = 0; i < row.cells.size(); ++i) {
    size += has_bytes(i) ? row.cells[i].bytes().size() : 0;
  }

  char* start = arena_.allocate(size);
  const Record* record = std::construct_at(
      reinterpret_cast<Record*>(start), Record{row.stamp, static_cast<uint32_t>(entries_.size()),
                                               static_cast<uint16_t>(row.key.size()), row.flags});
  auto* cells = reinterpret_cast<Cell*>(start + sizeof(Record));
  char* free = start + sizeof(Record) + row.cells.size_bytes();
  const auto copy = [&](Bytes bytes) {
    const Bytes copied(free, bytes.copy(free, bytes.size()));
    free += bytes.size();
    return copied;
  };
  const Bytes key = copy(row.key);
  for (size_t i = 0; i < row.cells.size(); ++i) {
    std::construct_at(cells + i,
                      has_bytes(i) ? Cell::of_bytes(copy(row.cells[i].bytes())) : row.cells[i]);
  }
  entries_.push_back({0, record});
  if (searchable_) {
    index_.insert({head_of(key), key, row.stamp});
  }
}

size_t SortBuffer::memory() const {
  // Twice the entries: their vector may be about to double.
  return arena_.used() + 2 * entries_.size() * sizeof(Entry) + index_.size() * kIndexNodeSize;
}

Neighbours SortBuffer::neighbours(Bytes key, Stamp stamp) const {
  Neighbours found;
  const auto [first, last] = index_.equal_range({head_of(key), key, stamp});
  if (first != index_.begin() && std::prev(first)->key == key) {
    found.previous = std::prev(first)->stamp;
  }
  if (last != index_.end() && last->key == key) {
    found.next = last->stamp;
  }
  return found;
}

Bytes SortBuffer::key_of(const Record& record) const {
  return {reinterpret_cast<const char*>(&record + 1) + layout_.columns.size() * sizeof(Cell),
          record.key_size};
}

Row SortBuffer::row_of(const Record& record) const {
  return {key_of(record),
          record.stamp,
          record.flags,
          {reinterpret_cast<const Cell*>(&record + 1), layout_.columns.size()}};
}

// The entries' keys agree up to `depth`, where a key that has ended counts as zeros.
void SortBuffer::sort(std::span<Entry> entries, size_t depth, int levels_left, PageStore& store) {
  store.poll();
  bool keys_go_on = false;
  if (entries.size() > kFewRows && levels_left > 0) {
    for (Entry& entry : entries) {
      const Bytes key = key_of(*entry.record);
      keys_go_on |= key.size() > depth;
      entry.head = head_of(key.substr(std::min(depth, key.size())));
    }
  }
  if (!keys_go_on) {
    std::ranges::sort(entries, [&](const Entry& left, const Entry& right) {
      const Record& a = *left.record;
      const Record& b = *right.record;
      const int order = key_of(a).compare(key_of(b));
      return order != 0 ? order < 0 : std::tie(a.stamp, a.arrival) < std::tie(b.stamp, b.arrival);
    });
    return;
  }

  if (!std::ranges::is_sorted(entries, {}, &Entry::head)) {
    std::ranges::sort(entries, {}, &Entry::head);
  }
  for (size_t begin = 0, end = 0, prefetched = 0; begin < entries.size(); begin = end) {
    while (end < entries.size() && entries[end].head == entries[begin].head) {
      ++end;
    }
    for (; prefetched < std::min(begin + kPrefetchDistance, entries.size()); ++prefetched) {
      prefetch_line(entries[prefetched].record);
      prefetch_line(reinterpret_cast<const char*>(entries[prefetched].record) + 64);
    }
    if (end - begin > 1) {
      sort(entries.subspan(begin, end - begin), depth + sizeof(uint64_t), levels_left - 1, store);
    }
  }
}

void SortBuffer::emit(PageStore& store, OnRepeat on_repeat, RowSink& sink) {
  sort(entries_, 0, kMaxSortLevels, store);
  Row kept = row_of(*entries_.front().record);
  for (size_t i = 1; i < entries_.size(); ++i) {
    if (i + kPrefetchDistance < entries_.size()) {
      const auto* ahead = reinterpret_cast<const char*>(entries_[i + kPrefetchDistance].record);
      prefetch_line(ahead);
      prefetch_line(ahead + 64);
    }
    const Row row = row_of(*entries_[i].record);
    if (row.stamp != kept.stamp || row.key != kept.key) {
      sink.add(kept);
    } else if ((row.flags & kWeak) != 0) {
      continue;
    } else if (on_repeat == OnRepeat::kThrow) {
      throw RepeatedRow(row.key, row.stamp);
    }
    kept = row;
  }
  sink.add(kept);
}

Descriptor SortBuffer::write(PageStore& store, OnRepeat on_repeat) {
  SegmentSink sink(layout_, store);
  emit(store, on_repeat, sink);
  return sink.finish();
}

void SortBuffer::clear() {
  index_.clear();
  entries_ = {};
  entries_.shrink_to_fit();
  arena_.reset();
}

}  // namespace asof
