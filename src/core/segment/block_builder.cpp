#include "core/segment/block_builder.h"

#include <algorithm>

#include "core/segment/page_store.h"

namespace asof {
namespace {

// These bound the work of a search inside a block of very small rows.
constexpr size_t kMaxRows = 4096;
constexpr size_t kMaxKeys = 1024;

size_t whole_pages(size_t size) {
  return (size + kPageCapacity - 1) / kPageCapacity * kPageCapacity;
}

size_t array_size(size_t count, size_t largest) {
  return (count * std::bit_width(largest) + 7) / 8;
}

}  // namespace

BlockBuilder::Column::Column(ColumnKind kind) : kind_(kind) {
  if (kind_ == ColumnKind::kBytes) {
    marks_.push(0);
  }
}

bool BlockBuilder::Column::entry_is(size_t code, Bytes value, uint8_t form) const {
  if (code == 0 || code >= marks_.count()) {
    return false;
  }
  const size_t begin = marks_[code - 1] >> kFormBits;
  return static_cast<size_t>(marks_[code]) == ((begin + value.size()) << kFormBits | form) &&
         Bytes(entries_.data() + begin, value.size()) == value;
}

int64_t BlockBuilder::Column::code_of(Bytes value, uint8_t form) {
  uint16_t& code = recent_[hash_bytes(value) % recent_.size()];
  if (!entry_is(code, value, form)) {
    code = static_cast<uint16_t>(marks_.count());
    entries_.append(value);
    marks_.push(static_cast<int64_t>(entries_.size() << kFormBits | form));
  }
  return code;
}

void BlockBuilder::Column::add(const StoredCell& stored) {
  const Cell& cell = stored.cell;
  if (kind_ == ColumnKind::kBytes) {
    values_.push(cell.is_null() ? 0 : code_of(cell.bytes(), stored.form));
    return;
  }
  marks_.push(cell.is_null() ? 1 : 0);
  // A NULL repeats a neighbour's value, so that it does not widen the array.
  if (!cell.is_null() || values_.count() > 0) {
    const int64_t value = cell.is_null() ? values_.back() : cell.integer();
    while (values_.count() < marks_.count()) {
      values_.push(value);
    }
  }
}

void BlockBuilder::Column::truncate(size_t rows) {
  values_.truncate(rows);
  if (kind_ == ColumnKind::kInteger) {
    marks_.truncate(rows);
    return;
  }
  marks_.truncate(rows == 0 ? 1 : values_.range().max + 1);
  entries_.resize(marks_.back() >> kFormBits);
}

ColumnHeader BlockBuilder::Column::write(std::string& block) const {
  const ArrayHeader values = values_.write(block);
  if (kind_ == ColumnKind::kInteger) {
    return {values, marks_.write(block)};
  }
  const auto entries_at = static_cast<int64_t>(block.size() + marks_.packed_size());
  const ArrayHeader ends = marks_.write(block, entries_at << kFormBits);
  block.append(entries_);
  return {values, ends};
}

BlockBuilder::BlockBuilder(std::span<const ColumnSpec> columns) {
  columns_.reserve(columns.size());
  for (const ColumnSpec& column : columns) {
    columns_.emplace_back(column.kind);
  }
  key_ends_.push(0);
}

size_t BlockBuilder::prefix_size() const {
  return common_prefix_size(first_key().substr(0, UINT8_MAX), last_key());
}

size_t BlockBuilder::size() const {
  const size_t keys = hashes_.size();
  const size_t suffixes = keys_.size() - keys * prefix_size_;
  size_t size = sizeof(BlockHeader) + prefix_size_ + keys + suffixes + kArrayPadding +
                (key_ends_.packed_size() == 0 ? 0 : array_size(keys + 1, suffixes)) +
                (keys == rows() ? 0 : array_size(keys + 1, rows())) + checkpoints_.packed_size() +
                versions_.packed_size() + flags_.packed_size();
  for (const Column& column : columns_) {
    size += sizeof(ColumnHeader) + column.size();
  }
  return size;
}

bool BlockBuilder::add(const Row& row, std::span<const StoredCell> cells) {
  const size_t before = rows();
  const bool new_key = before == 0 || row.key != last_key();
  if (before == kMaxRows || (new_key && hashes_.size() == kMaxKeys)) {
    return false;
  }
  if (new_key) {
    keys_.append(row.key);
    key_ends_.push(static_cast<int64_t>(keys_.size()));
    first_rows_.push_back(before);
    hashes_.push_back(hash_bytes(row.key));
    prefix_size_ = prefix_size();
  }
  checkpoints_.push(row.stamp.checkpoint);
  versions_.push(row.stamp.version);
  flags_.push(row.flags);
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].add(cells[i]);
  }

  const size_t grown = size();
  if (before == 0) {
    // What every block repeats should stay a small share of it.
    capacity_ = whole_pages(8 * columns_.size() * sizeof(ColumnHeader) + 2 * row.key.size() + 1);
  }
  if (grown > capacity_) {
    if (before > 0 && capacity_ - size_ < capacity_ / 4) {
      truncate(before);
      return false;
    }
    capacity_ = whole_pages(grown);  // rather than waste the rest of a page
  }
  size_ = grown;
  return true;
}

void BlockBuilder::truncate(size_t rows) {
  first_rows_.erase(std::ranges::lower_bound(first_rows_, rows), first_rows_.end());
  hashes_.resize(first_rows_.size());
  key_ends_.truncate(first_rows_.size() + 1);
  keys_.resize(key_ends_.back());
  prefix_size_ = rows == 0 ? 0 : prefix_size();
  checkpoints_.truncate(rows);
  versions_.truncate(rows);
  flags_.truncate(rows);
  for (Column& column : columns_) {
    column.truncate(rows);
  }
}

Bytes BlockBuilder::encode(uint8_t edges, int64_t next_checkpoint) {
  BlockHeader header{};
  header.rows = static_cast<uint16_t>(rows());
  header.keys = static_cast<uint16_t>(hashes_.size());
  header.columns = static_cast<uint16_t>(columns_.size());
  header.prefix_size = static_cast<uint8_t>(prefix_size_);
  header.edges = edges;
  header.next_checkpoint = next_checkpoint;

  std::string& block = encoded_;
  block.reserve(size_ + kArrayPadding);
  block.assign(sizeof header, '\0').append(first_key().substr(0, prefix_size_));
  for (const uint64_t hash : hashes_) {
    block.push_back(KeyHash(hash).tag());
  }
  const size_t columns_at = block.size();
  block.resize(columns_at + columns_.size() * sizeof(ColumnHeader));

  scratch_.truncate(0);
  for (const uint32_t row : first_rows_) {
    scratch_.push(row);
  }
  scratch_.push(header.rows);
  header.row_bounds = scratch_.write(block);

  scratch_.truncate(0);
  for (size_t i = 0; i <= header.keys; ++i) {
    scratch_.push(key_ends_[i] - static_cast<int64_t>(i * prefix_size_));
  }
  header.key_bounds =
      scratch_.write(block, static_cast<int64_t>(block.size() + scratch_.packed_size()));
  for (size_t i = 0; i < header.keys; ++i) {
    block.append(key(i).substr(prefix_size_));
  }

  header.checkpoints = checkpoints_.write(block);
  header.versions = versions_.write(block);
  header.flags = flags_.write(block);
  for (size_t i = 0; i < columns_.size(); ++i) {
    const ColumnHeader column = columns_[i].write(block);
    store(block.data() + columns_at + i * sizeof column, column);
  }
  block.append(kArrayPadding, '\0');
  store(block.data(), header);
  return block;
}

}  // namespace asof
