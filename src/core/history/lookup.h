// Finds one row for each of a few keys. A look-up is a chain of cache misses, so the keys go
// through each step together, and each step prefetches for the next.
#pragma once

#include <array>

#include "core/history/view.h"
#include "core/segment/stored_zone.h"

namespace asof {

enum class Seek {
  kFloor,    // the key's last row at or before the bound
  kCeiling,  // its first row at or after the bound
  kExact,
  // Of its rows with no higher checkpoint and no higher version than the bound's, the one with the
  // highest version, and then checkpoint.
  kLastVersion,
};

class Probe {
 public:
  Bytes key;
  Stamp bound{};

  // The answer, whose block stays held until release().
  const View::Member* member = nullptr;  // null if there is no such row
  Stamp stamp{};
  uint8_t flags = 0;
  uint32_t row = 0;
  bool is_undecided = false;  // for kLastVersion: the key has too many rows to be searched here
  const HeldBlock& block() const { return blocks_[answer_]; }

  void release(PageStore& store) { blocks_[answer_].release(store); }

 private:
  friend class Lookup;

  Child& child() {
    return zone_.loaded != nullptr ? place_.zone->child(place_.slot) : found_.block;
  }
  HeldBlock& spare() { return blocks_[1 - answer_]; }

  KeyHash hash_;
  Window window_;  // where a better answer could be
  int64_t precedence_ = 0;
  uint64_t to_search_ = 0;  // a bit for each segment of the Lookup's tier
  size_t rank_ = 0;         // of the segment being searched
  Stamp bound_here_{};
  IndexNode::Search search_{};
  Segment::Zone zone_{};
  BlockRef place_;             // if the zone is loaded
  StoredZone::Found found_{};  // if it is not
  uint32_t key_number_ = 0;
  size_t answer_ = 0;
  std::array<HeldBlock, 2> blocks_;
};

class Lookup {
 public:
  static constexpr size_t kGroupSize = 16;

  Lookup(const View& view, PageStore& store) : view_(view), store_(store) {}

  // Answers up to kGroupSize probes.
  void find(std::span<Probe> probes, Seek seek);
  // The same for those that `find` left without an answer, with the bounds that they have now.
  void find_missing(std::span<Probe> probes, Seek seek);

 private:
  class Group {
   public:
    void add(Probe* probe) { probes_[size_++] = probe; }
    bool empty() const { return size_ == 0; }
    Probe* const* begin() const { return probes_.data(); }
    Probe* const* end() const { return probes_.data() + size_; }

   private:
    std::array<Probe*, kGroupSize> probes_;
    size_t size_ = 0;
  };

  // Segments are taken this many at a time. They usually follow each other in time, so starting at
  // the near end rules most out by their bounds.
  static constexpr size_t kTierSize = 64;
  size_t rank_of(size_t turn) const {
    return seek_ == Seek::kCeiling ? tier_ + turn : view_.size() - 1 - tier_ - turn;
  }

  uint64_t mark_overlapping(const Group& group) const;
  void test_filters(const Group& group);
  Group choose_segments(const Group& waiting);
  static void search_loaded_zones(const Group& group);
  void search_stored_zones(const Group& group);
  void search(const Group& chosen);
  std::optional<uint32_t> find_row(Probe& probe);
  std::optional<uint32_t> find_last_version(Probe& probe);
  bool is_better(Stamp stamp, Stamp known) const;
  void search_rows(Probe& probe);

  const View& view_;
  PageStore& store_;
  Seek seek_ = Seek::kFloor;
  size_t tier_ = 0;  // how many segments came before it
};

}  // namespace asof
