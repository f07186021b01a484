#pragma once

#include "core/index/index_search.h"
#include "pg/fdw/key_ranges.h"
#include "pg/index/table_index.h"
#include "pg/storage/scratch_page_store.h"

namespace asof::pg {

// A scan's search of a secondary index. The owner calls close().
class IndexProbe {
 public:
  IndexProbe(const View& view, PageStore& store, const TableIndex& index)
      : values_(index.codec()),
        search_(view, index, store, scratch_, static_cast<size_t>(work_mem) * 1024) {}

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

  void close() { scratch_.close(); }

 private:
  KeyRanges values_;
  ScratchPageStore scratch_;
  IndexSearch search_;
};

}  // namespace asof::pg
