#pragma once

#include <set>

#include "core/base/arena.h"
#include "core/history/merge.h"

namespace asof {

// The stamps on either side of one, among a key's rows.
struct Neighbours {
  std::optional<Stamp> previous;
  std::optional<Stamp> next;

  void include(const Neighbours& other);
};

// Holds rows in memory, in any order, until they are written as a segment.
class SortBuffer {
 public:
  // Only a `searchable` buffer answers contains() and neighbours().
  SortBuffer(const Layout& layout, bool searchable) : layout_(layout), searchable_(searchable) {}

  void add(const Row& row);
  bool empty() const { return entries_.empty(); }
  size_t memory() const;

  bool contains(Bytes key, Stamp stamp) const {
    return index_.contains({head_of(key), key, stamp});
  }
  Neighbours neighbours(Bytes key, Stamp stamp) const;

  // Gives `sink` the rows in order. They stay, so a write that fails can be made again.
  void emit(PageStore& store, OnRepeat on_repeat, RowSink& sink);
  Descriptor write(PageStore& store, OnRepeat on_repeat);
  void clear();

 private:
  // Followed by the cells, the key and the cells' bytes.
  struct Record {
    Stamp stamp;
    uint32_t arrival;
    uint16_t key_size;
    uint8_t flags;
  };

  struct Entry {
    uint64_t head;  // eight bytes of the key, at the depth that the sort has reached
    const Record* record;
  };

  struct Position {
    uint64_t head;
    Bytes key;
    Stamp stamp;

    auto operator<=>(const Position&) const = default;
  };

  Row row_of(const Record& record) const;
  Bytes key_of(const Record& record) const;
  void sort(std::span<Entry> entries, size_t depth, int levels_left, PageStore& store);

  const Layout& layout_;
  const bool searchable_;
  Arena arena_;
  std::vector<Entry> entries_;
  std::set<Position> index_;
};

}  // namespace asof
