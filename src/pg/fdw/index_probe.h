#pragma once

#include "core/index/index_search.h"
#include "pg/fdw/key_ranges.h"
#include "pg/index/table_index.h"
#include "pg/storage/scratch_page_store.h"

namespace asof::pg {

// A scan's search of a secondary index. The owner calls close().
class IndexProbe {
 public:
  IndexProbe(const View& view, PageStore& store, std::shared_ptr<const TableIndex> index)
      : index_(std::move(index)),
        values_(index_->codec()),
        search_(view, *index_, store, scratch_, static_cast<size_t>(work_mem) * 1024) {}

  // What the conditions on the index's columns select.
  KeyRanges& values() { return values_; }

  // `keys` has one range, which lasts as long as the search, or none.
  void start(const Selection& selection, std::span<const KeyRange> keys) {
    search_.start(selection, keys.empty() ? KeyRange() : keys.front());
    scratch_.close();
    values_.start(false);
    for (auto chunk = values_.next_chunk(); !keys.empty() && !chunk.empty();
         chunk = values_.next_chunk()) {
      check_for_interrupts();
      search_.add_values(chunk);
    }
  }
  IndexSearch::Candidates next(size_t most) { return search_.next(most); }

  // Whether a row that a candidate has led to has wanted values.
  bool admits(const Datum* values, const bool* nulls) {
    for (size_t part = 0; part < values_.restricted_parts(); ++part) {
      const int column = index_->attnums()[part] - 1;
      if (nulls[column] || !values_.admits(part, values[column])) {
        return false;
      }
    }
    return true;
  }

  void close() { scratch_.close(); }

 private:
  std::shared_ptr<const TableIndex> index_;
  KeyRanges values_;
  ScratchPageStore scratch_;
  IndexSearch search_;
};

}  // namespace asof::pg
