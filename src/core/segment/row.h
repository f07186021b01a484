// What the core knows of a table's rows. Types are the caller's business: a key is a byte string
// that sorts as the key does, and a value is an integer or a byte string.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/bytes.h"

namespace asof {

constexpr size_t kMaxKeySize = 65535;
constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

enum class ColumnKind : uint32_t { kInteger, kBytes };

// Names a value column for good: `id` survives renames and restores, and `signature` changes
// whenever the same stored bytes would mean something else.
struct ColumnSpec {
  uint32_t id;
  ColumnKind kind;
  uint64_t signature;

  bool operator==(const ColumnSpec&) const = default;
};

// By column id: the value in rows stored before the column was added. An integer is its 8 bytes.
using Fills = std::map<uint32_t, std::string>;

struct Layout {
  uint64_t key_signature = 0;                    // covers the key, checkpoint and version columns
  std::vector<ColumnSpec> columns;               // by id
  std::shared_ptr<const Fills> fills = nullptr;  // a column without one is NULL in such rows
};

// One value. Bytes are borrowed.
class Cell {
 public:
  Cell() = default;  // NULL
  static Cell of_integer(int64_t value) { return {"", static_cast<uint64_t>(value)}; }
  static Cell of_bytes(Bytes value) { return {value.empty() ? "" : value.data(), value.size()}; }

  bool is_null() const { return data_ == nullptr; }
  int64_t integer() const { return static_cast<int64_t>(word_); }
  Bytes bytes() const { return {data_, word_}; }
  bool equals(Cell other, ColumnKind kind) const {
    return is_null() == other.is_null() &&
           (kind == ColumnKind::kInteger ? word_ == other.word_ : bytes() == other.bytes());
  }

 private:
  Cell(const char* data, uint64_t word) : data_(data), word_(word) {}

  const char* data_ = nullptr;
  uint64_t word_ = 0;
};

// A row's place among the rows of its key. Tables without a version column use version 0.
struct Stamp {
  int64_t checkpoint;
  int64_t version;

  auto operator<=>(const Stamp&) const = default;

  // Neither wraps around: the caller rules out kLastStamp and kFirstStamp.
  Stamp next() const {
    return version == kHighest ? Stamp{checkpoint + 1, kLowest} : Stamp{checkpoint, version + 1};
  }
  Stamp previous() const {
    return version == kLowest ? Stamp{checkpoint - 1, kHighest} : Stamp{checkpoint, version - 1};
  }
};

constexpr Stamp kFirstStamp{kLowest, kLowest};
constexpr Stamp kLastStamp{kHighest, kHighest};

enum RowFlag : uint8_t {
  kTombstone = 1,
  kRestored = 2,
  kWeak = 4,  // written by DO NOTHING: never replaces another row
};

struct Row {
  Bytes key;
  Stamp stamp{};
  uint8_t flags = 0;
  std::span<const Cell> cells;  // one for each column of the layout
  int64_t number = 0;           // of a row that was read: its place among all that its view stores
};

// Inclusive at both ends; empty when min > max.
struct Interval {
  int64_t min = kLowest;
  int64_t max = kHighest;

  static Interval none() { return {kHighest, kLowest}; }
  bool empty() const { return min > max; }
  bool contains(int64_t value) const { return min <= value && value <= max; }
  bool covers(Interval other) const { return min <= other.min && other.max <= max; }
  Interval intersection(Interval other) const {
    return {min > other.min ? min : other.min, max < other.max ? max : other.max};
  }
  bool overlaps(Interval other) const { return !intersection(other).empty(); }
  void include(Interval other) {
    min = other.min < min ? other.min : min;
    max = other.max > max ? other.max : max;
  }
  void include(int64_t value) { include({value, value}); }
  bool operator==(const Interval&) const = default;
};

// A box of stamps: what a run of rows holds, or what a query wants.
struct Window {
  Interval checkpoints;
  Interval versions;

  static Window none() { return {Interval::none(), Interval::none()}; }
  static Window of(Stamp at) { return {{at.checkpoint, at.checkpoint}, {at.version, at.version}}; }
  bool empty() const { return checkpoints.empty() || versions.empty(); }
  Stamp first() const { return {checkpoints.min, versions.min}; }
  Stamp last() const { return {checkpoints.max, versions.max}; }
  bool contains(Stamp stamp) const {
    return checkpoints.contains(stamp.checkpoint) && versions.contains(stamp.version);
  }
  bool covers(const Window& other) const {
    return checkpoints.covers(other.checkpoints) && versions.covers(other.versions);
  }
  Window intersection(const Window& other) const {
    return {checkpoints.intersection(other.checkpoints), versions.intersection(other.versions)};
  }
  bool overlaps(const Window& other) const {
    return checkpoints.overlaps(other.checkpoints) && versions.overlaps(other.versions);
  }
  void include(const Window& other) {
    checkpoints.include(other.checkpoints);
    versions.include(other.versions);
  }
  bool operator==(const Window&) const = default;
};

// Keys from `lower` up to but not including `upper`; or, if `exact`, only `lower`.
struct KeyRange {
  Bytes lower;
  std::optional<Bytes> upper;
  bool exact = false;

  static KeyRange only(Bytes key) { return {key, std::nullopt, true}; }
};

// The `valid` column: [from, to), where either end may be open.
struct Validity {
  int64_t from = 0;
  int64_t to = 0;
  bool has_from = true;
  bool has_to = true;

  bool empty() const { return has_from && has_to && from == to; }
  bool contains(int64_t at) const { return (!has_from || from <= at) && (!has_to || at < to); }
};

}  // namespace asof
