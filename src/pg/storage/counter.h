// A table's sequence numbers and segment ids come from a counter in shared memory, which reserves
// them from its sequence in batches. The counter also notes which rows the small writes held, so
// that a writer can rule out a repeat without reading the log.
#pragma once

#include <array>

#include "pg/storage/table.h"

namespace asof::pg {

// The rows that a record holds, while they are few.
class Footprint {
 public:
  // Of a record that could concern any row.
  static Footprint large() {
    Footprint footprint;
    footprint.rows_ = kMaxRows + 1;
    return footprint;
  }
  static Footprint of(const Row& row) {
    Footprint footprint;
    footprint.add(row);
    return footprint;
  }

  void add(const Row& row) {
    if (rows_ < kMaxRows) {
      hashes_[rows_] = hash_bytes(row.key, hash_bytes(bytes_of(row.stamp)));
    }
    ++rows_;
  }
  bool is_large() const { return rows_ > kMaxRows; }
  std::span<const uint64_t> hashes() const { return {hashes_.data(), is_large() ? 0 : rows_}; }

 private:
  static constexpr size_t kMaxRows = 8;

  std::array<uint64_t, kMaxRows> hashes_{};
  size_t rows_ = 0;
};

// Upper bounds on the sequence numbers of records, committed or not.
struct RecentRecords {
  int64_t last_large = kHighest;
  int64_t last_alike = kHighest;  // the large ones, and those that share a row with some footprint
};

RecentRecords recent_records(const Table& table, const Footprint& footprint);

struct DrawnSequence {
  int64_t number;  // above every one drawn before
  RecentRecords earlier;
  uint64_t records;  // a count, from any start
};

// The caller holds TableLock::appending() or sequence().
DrawnSequence draw_sequence(const Table& table, const Footprint& footprint);
int64_t draw_segment_id(const Table& table);

}  // namespace asof::pg
