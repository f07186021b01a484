// A block holds consecutive rows of a segment, column by column, and is searched in place:
//
//   BlockHeader
//   the prefix that all its keys share
//   a one-byte tag for each distinct key (filter.h)
//   ColumnHeader for each value column
//   arrays (packed_array.h), key suffixes and values, which the headers point at
//   kArrayPadding bytes
//
// An integer column is an array of values and an array of NULL marks. A bytes column is an array
// of codes, 0 for NULL or else the number of an entry, and an array of the entries' ends: entry n
// spans ends[n-1] >> 2 to ends[n] >> 2, and the low bits of ends[n] are its ValueForm.
#pragma once

#include <optional>

#include "core/segment/filter.h"
#include "core/segment/packed_array.h"

namespace asof {

struct BlockHeader {
  enum Edge : uint8_t { kFirstKeyBeganEarlier = 1, kLastKeyGoesOn = 2 };

  uint16_t rows;
  uint16_t keys;
  uint16_t columns;
  uint8_t prefix_size;
  uint8_t edges;
  int64_t next_checkpoint;  // of the next block's first row, with kLastKeyGoesOn
  ArrayHeader key_bounds;   // keys + 1 offsets of key suffixes
  ArrayHeader row_bounds;   // keys + 1 row numbers
  ArrayHeader checkpoints;
  ArrayHeader versions;
  ArrayHeader flags;
};

struct ColumnHeader {
  ArrayHeader values;  // or codes
  ArrayHeader nulls;   // or ends
};

enum ValueForm : uint8_t {
  kCompressed = 1,  // the size as four bytes, then LZ4
  kExternal = 2,    // the Extent that holds the value, itself compressed or not
};
constexpr int kFormBits = 2;

// A cell as a block holds it.
struct StoredCell {
  Cell cell;
  uint8_t form = 0;
};

// Rows [begin, end) of a block.
struct RowSpan {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool empty() const { return begin >= end; }
};

// ==, without the call for the sizes of hashes, UUIDs and most keys.
[[gnu::always_inline]] inline bool equal_short(Bytes a, Bytes b) {
  const size_t size = a.size();
  if (size != b.size() || size < sizeof(uint64_t) || size > 4 * sizeof(uint64_t)) {
    return a == b;
  }
  const auto difference = [&](size_t at) {
    at = std::min(at, size - sizeof(uint64_t));
    return load<uint64_t>(a.data() + at) ^ load<uint64_t>(b.data() + at);
  };
  return (difference(0) | difference(8) | difference(16) | difference(24)) == 0;
}

// A view of a block's bytes. Whatever they are, it reads nothing outside them.
// Row and key numbers passed to it must be in range.
class Block {
 public:
  Block() = default;
  explicit Block(Bytes bytes);

  size_t size() const { return bytes_.size(); }
  uint32_t rows() const { return rows_; }
  uint32_t keys() const { return keys_; }
  uint32_t columns() const { return columns_; }

  Bytes prefix() const { return {bytes_.data() + sizeof(BlockHeader), prefix_size_}; }
  Bytes suffix(uint32_t key) const {
    return between(bytes_, key_bounds_[key], key_bounds_[key + 1]);
  }
  std::string key(uint32_t key) const { return std::string(prefix()).append(suffix(key)); }
  // Negative, zero or positive as the block's key is below, equal to or above `other`.
  int compare_key(uint32_t key, Bytes other) const {
    const int order = prefix().compare(other.substr(0, prefix_size_));
    return order != 0 ? order : suffix(key).compare(other.substr(prefix_size_));
  }
  RowSpan rows_of(uint32_t key) const {
    const uint64_t begin = row_bounds_[key];
    const uint64_t end = row_bounds_[key + 1];
    require_sound(begin < end && end <= rows_, "a key's rows lie outside its block");
    return {static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
  }
  // The caller may know that it is among the keys from `first` to `last`.
  uint32_t key_of_row(uint32_t row, uint32_t first = 0, uint32_t last = UINT32_MAX) const;

  // Whether the key has rows in the block before, or in the block after.
  bool began_earlier(uint32_t key) const {
    return key == 0 && (edges_ & BlockHeader::kFirstKeyBeganEarlier) != 0;
  }
  bool goes_on(uint32_t key) const {
    return key + 1 == keys_ && (edges_ & BlockHeader::kLastKeyGoesOn) != 0;
  }
  int64_t next_checkpoint() const {
    return load<int64_t>(bytes_.data() + offsetof(BlockHeader, next_checkpoint));
  }

  // The first key from `from` on that has this hash's tag, or keys().
  uint32_t next_tagged(const KeyHash& hash, uint32_t from) const {
    const void* found = std::memchr(tags() + from, hash.tag(), keys_ - from);
    return found != nullptr ? static_cast<const char*>(found) - tags() : keys_;
  }
  // The number of `key`, or keys(). `tagged` is next_tagged(hash, 0).
  uint32_t find_key(Bytes key, const KeyHash& hash, uint32_t tagged) const;
  uint32_t find_key(Bytes key, const KeyHash& hash) const {
    return find_key(key, hash, next_tagged(hash, 0));
  }
  // The first key that is not below `key`, or keys().
  uint32_t lower_bound(Bytes key) const;

  int64_t checkpoint(uint32_t row) const { return checkpoints_[row]; }
  Stamp stamp(uint32_t row) const { return {checkpoints_[row], versions_[row]}; }
  uint8_t flags(uint32_t row) const { return static_cast<uint8_t>(flags_[row]); }

  // Among one key's rows, the first whose stamp is above `bound`; or not below it.
  uint32_t first_above(RowSpan rows, Stamp bound) const {
    while (rows.begin < rows.end) {
      const uint32_t middle = (rows.begin + rows.end) / 2;
      const int64_t at = checkpoints_[middle];
      if (at > bound.checkpoint || (at == bound.checkpoint && versions_[middle] > bound.version)) {
        rows.end = middle;
      } else {
        rows.begin = middle + 1;
      }
    }
    return rows.begin;
  }
  uint32_t first_from(RowSpan rows, Stamp bound) const {
    return bound == kFirstStamp ? rows.begin : first_above(rows, bound.previous());
  }

  class Column {
   public:
    [[gnu::always_inline]] Column(const Block& block, uint32_t column, ColumnKind kind)
        : bytes_(block.bytes_),
          rows_(block.rows_),
          kind_(kind),
          values_(block.column_array(column, 0, rows_)),
          marks_(block.column_array(column, 1, kind == ColumnKind::kInteger ? rows_ : 0)) {}

    [[gnu::always_inline]] StoredCell cell(uint32_t row) const {
      const int64_t value = values_[row];
      if (kind_ == ColumnKind::kInteger) {
        return {marks_[row] != 0 ? Cell() : Cell::of_integer(value)};
      }
      if (value == 0) {
        return {};
      }
      require_sound(static_cast<uint64_t>(value) <= rows_ && marks_.lies_within(bytes_, value + 1),
                    "a value's code is out of range");
      const int64_t end = marks_[value];
      return {Cell::of_bytes(between(bytes_, marks_[value - 1] >> kFormBits, end >> kFormBits)),
              static_cast<uint8_t>(end & ((1 << kFormBits) - 1))};
    }

   private:
    Bytes bytes_;
    uint32_t rows_;
    ColumnKind kind_;
    PackedArray values_;  // or codes
    PackedArray marks_;   // of NULLs, or the ends of entries
  };

  [[gnu::always_inline]] StoredCell cell(uint32_t column, ColumnKind kind, uint32_t row) const {
    return Column(*this, column, kind).cell(row);
  }

  // Each of these starts loading what the next step of a look-up reads.
  void prefetch_key(uint32_t key) const {
    prefetch_line(suffix(key).data());
    row_bounds_.prefetch(key);
  }
  void prefetch_row(uint32_t row) const {
    checkpoints_.prefetch(row);
    versions_.prefetch(row);
    flags_.prefetch(row);
    if (columns_ > 0) {
      prefetch_code(0, row);
    }
  }
  void prefetch_code(uint32_t column, uint32_t row) const {
    column_array(column, 0, rows_).prefetch(row);
  }

 private:
  const char* tags() const { return bytes_.data() + sizeof(BlockHeader) + prefix_size_; }
  // The first or the second of a column's arrays.
  PackedArray column_array(uint32_t column, size_t which, size_t count) const {
    return {bytes_, tags() + keys_ + column * sizeof(ColumnHeader) + which * sizeof(ArrayHeader),
            count};
  }
  static Bytes between(Bytes block, uint64_t begin, uint64_t end) {
    require_sound(begin <= end && end <= block.size(), "a key or value lies outside its block");
    return {block.data() + begin, end - begin};
  }

  Bytes bytes_;
  uint16_t rows_ = 0;
  uint16_t keys_ = 0;
  uint16_t columns_ = 0;
  uint8_t prefix_size_ = 0;
  uint8_t edges_ = 0;
  PackedArray key_bounds_;
  PackedArray row_bounds_;
  PackedArray checkpoints_;
  PackedArray versions_;
  PackedArray flags_;
};

}  // namespace asof
