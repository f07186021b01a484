#pragma once

#include <array>

#include "core/segment/block.h"

namespace asof {

// Fills blocks with rows, which arrive in order.
class BlockBuilder {
 public:
  explicit BlockBuilder(std::span<const ColumnSpec> columns);

  // Adds a row, unless the block is full without it. An empty block takes any row.
  bool add(const Row& row, std::span<const StoredCell> cells);

  size_t rows() const { return checkpoints_.count(); }
  Bytes first_key() const { return key(0); }
  Bytes last_key() const { return key(hashes_.size() - 1); }
  Stamp first_stamp() const { return {checkpoints_[0], versions_[0]}; }
  Window window() const { return {checkpoints_.range(), versions_.range()}; }
  std::span<const uint64_t> key_hashes() const { return hashes_; }

  // The block's bytes, which last until the next call.
  Bytes encode(uint8_t edges, int64_t next_checkpoint);
  void clear() { truncate(0); }

 private:
  class Column {
   public:
    explicit Column(ColumnKind kind);
    void add(const StoredCell& stored);
    size_t size() const { return values_.packed_size() + marks_.packed_size() + entries_.size(); }
    void truncate(size_t rows);
    ColumnHeader write(std::string& block) const;

   private:
    int64_t code_of(Bytes value, uint8_t form);
    bool entry_is(size_t code, Bytes value, uint8_t form) const;

    ColumnKind kind_;
    ArrayBuilder values_;  // or codes
    ArrayBuilder marks_;   // NULL marks, or the ends of entries
    std::string entries_;
    // Codes by hash. A collision only costs a repeated entry, so nothing is chained or cleared.
    std::array<uint16_t, 256> recent_{};
  };

  Bytes key(size_t i) const {
    return Bytes(keys_).substr(key_ends_[i], key_ends_[i + 1] - key_ends_[i]);
  }
  size_t prefix_size() const;
  size_t size() const;
  void truncate(size_t rows);

  std::string keys_;
  ArrayBuilder key_ends_;
  std::vector<uint32_t> first_rows_;
  std::vector<uint64_t> hashes_;
  size_t prefix_size_ = 0;
  ArrayBuilder checkpoints_;
  ArrayBuilder versions_;
  ArrayBuilder flags_;
  std::vector<Column> columns_;

  size_t size_ = 0;
  size_t capacity_ = 0;
  ArrayBuilder scratch_;
  std::string encoded_;
};

}  // namespace asof
