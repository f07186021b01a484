// Works out `valid`, which depends on rows that a query did not ask for: the key's next row and,
// for a restored row, whether there is one before it.
#pragma once

#include "core/history/lookup.h"

namespace asof {

// `next_checkpoint` is that of the key's next row. `is_first` matters for restored rows only.
inline Validity validity_of(Stamp stamp, uint8_t flags, bool is_first,
                            std::optional<int64_t> next_checkpoint) {
  if ((flags & kTombstone) != 0) {
    return {};
  }
  return {stamp.checkpoint, next_checkpoint.value_or(0), (flags & kRestored) == 0 || !is_first,
          next_checkpoint.has_value()};
}

// What the reader that found a row already knows of the key's later rows.
struct Sequel {
  Stamp clear_through;  // there is none up to here
  std::optional<int64_t> next_checkpoint;

  static Sequel unknown(Stamp row) { return {row, std::nullopt}; }
  static Sequel known(std::optional<int64_t> next_checkpoint) {
    return {kLastStamp, next_checkpoint};
  }
};

// What the order of a batch's rows says about their neighbours in the table.
struct Adjacency {
  int step =
      0;  // 1 or -1: a key's rows come in or against stored order, with none left out between
  bool from_first = false;  // and with none left out at the start
  bool to_last = false;     // or at the end
};

// Collects a batch of rows, and looks up together what their neighbours in it do not tell.
class ValidityResolver {
 public:
  ValidityResolver(const View& view, PageStore& store)
      : view_(view), store_(store), lookup_(view, store) {}

  void note(Bytes key, Stamp stamp, uint8_t flags, const Sequel& sequel);
  // One for each row noted since the last call.
  std::span<const Validity> resolve(Adjacency adjacency);

 private:
  struct Noted {
    Bytes key;
    Stamp stamp;
    uint8_t flags;
    Sequel sequel;
    std::optional<bool> is_first;
  };

  void learn_from_neighbours(Adjacency adjacency);
  template <class BoundOf, class Learn>
  void look_up(Seek seek, BoundOf bound_of, Learn learn);

  const View& view_;
  PageStore& store_;
  Lookup lookup_;
  std::vector<Probe> probes_;
  std::vector<Noted> rows_;
  Arena keys_;
  std::vector<Validity> resolved_;
};

}  // namespace asof
