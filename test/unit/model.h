// What a table should answer, worked out in the plainest way.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "core/history/output.h"
#include "core/history/selection.h"

namespace asof::test {

// A cell that owns its bytes. An integer is its eight bytes.
using Value = std::optional<std::string>;

struct OwnedRow {
  std::string key;
  Stamp stamp{};
  uint8_t flags = 0;
  std::vector<Value> values{};
  std::string valid{};  // as text, if it was asked for

  bool operator==(const OwnedRow&) const = default;
};

using Rows = std::vector<OwnedRow>;
using History = std::map<Stamp, OwnedRow>;

class Model {
 public:
  // Returns whether the row is a repeat.
  bool write(const OwnedRow& row);

  void erase(const OwnedRow& row);

  const History& history(Bytes key) const;
  const OwnedRow* find(Bytes key, Stamp stamp) const;
  // The key's last row at or before the checkpoint, or else its first if that is restored.
  const OwnedRow* floor(Bytes key, int64_t checkpoint) const;
  OwnedRow project(const OwnedRow& row, const Projection& projection) const;
  Rows select(std::span<const KeyRange> ranges, const Selection& selection,
              const Projection& projection) const;

  int64_t rows() const { return rows_; }
  int64_t keys() const { return std::ssize(histories_); }

 private:
  Validity validity(const OwnedRow& row) const;
  std::vector<const OwnedRow*> select_from(const History& history,
                                           const Selection& selection) const;

  std::map<std::string, History, std::less<>> histories_;
  int64_t rows_ = 0;
};

// The cells borrow from the row.
std::vector<Cell> cells_of(const OwnedRow& row, const Layout& layout);

class Collector final : public RowSink {
 public:
  Collector(const Layout& layout, const Projection& projection);
  void add(const Row& row) override;
  bool add_run(const RowRun& run) override;
  void set_validities(std::span<const Validity> validities) override;

  Rows rows;
  // A run has no flags, so those of its rows are taken from here. Without it, runs are refused.
  const Model* model = nullptr;

 private:
  std::vector<ColumnKind> kinds_;
  size_t batch_begin_ = 0;
};

// Names only the first difference, since rows can be many and wide.
testing::AssertionResult same_rows(const Rows& found, const Rows& expected);

}  // namespace asof::test
