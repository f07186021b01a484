#pragma once

#include "pg/fdw/condition.h"

namespace asof::pg {

// The ranges of keys that a scan's conditions on the key select, in order: one for each choice of
// values for the leading parts. They are made a chunk at a time, since choices multiply.
class KeyRanges {
 public:
  explicit KeyRanges(const KeyCodec& codec) : codec_(codec) {}

  // Then come the values of each part that has = or = ANY, then any bounds on the next part.
  void clear();
  void add_value(const Condition& condition, Datum value);
  void end_part();
  void add_bound(const Condition& condition, Datum value);

  // How many leading parts have a condition.
  size_t restricted_parts() const { return parts_.size() + (has_bound_ ? 1 : 0); }
  // Whether a value of one of those passes its conditions, given that some range is selected.
  bool admits(size_t part, Datum value);

  void start(bool backward);
  // Empty at the end. The ranges last until the next call.
  std::span<const KeyRange> next_chunk();
  // Before the first chunk or after the last.
  void start_over() { done_ = selects_none_; }

 private:
  struct Value {
    uint64_t head;
    Bytes bytes;

    auto operator<=>(const Value&) const = default;
  };

  struct Part {
    size_t begin;  // in values_
    size_t end;
    size_t current;
  };

  bool advance();
  KeyRange current_range();

  const KeyCodec& codec_;
  std::vector<Value> values_;
  std::vector<Part> parts_;
  std::string lower_;  // these two follow the leading parts
  std::optional<std::string> upper_;
  bool has_bound_ = false;
  bool backward_ = false;
  bool selects_none_ = false;
  bool done_ = false;

  std::string scratch_;
  Arena value_bytes_;
  Arena chunk_bytes_;
  std::vector<KeyRange> chunk_;
};

}  // namespace asof::pg
