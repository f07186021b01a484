// Rows that share a key and a stamp.
#pragma once

#include "core/history/view.h"

namespace asof {

// Thrown where a repeat is an error.
struct RepeatedRow : std::exception {
  RepeatedRow(Bytes repeated_key, Stamp repeated_stamp)
      : key(repeated_key), stamp(repeated_stamp) {}
  const char* what() const noexcept override { return "a row is repeated"; }

  std::string key;
  Stamp stamp;
};

// A row of `added` that one of `others` has too, if there is any.
std::optional<RepeatedRow> find_repeat(Segment& added, const View& others, PageStore& store);

// Disjoint intervals of checkpoints, outside which no row is repeated.
std::vector<Interval> where_rows_may_repeat(const View& view);

// The same, worked out when first asked.
class RepeatBounds {
 public:
  bool may_repeat(const View& view, Interval checkpoints) {
    if (!where_) {
      where_ = where_rows_may_repeat(view);
    }
    return std::ranges::any_of(*where_, [&](Interval some) { return some.overlaps(checkpoints); });
  }

 private:
  std::optional<std::vector<Interval>> where_;
};

// The table's rows, counting repeats once. It reads only where segments overlap.
int64_t count_rows(const View& view, PageStore& store);

}  // namespace asof
