#include "core/history/sample.h"

namespace asof {

void emit_stored_row(const View& view, PageStore& store, int64_t number, Output& output) {
  NodeCache::instance().trim();
  for (const View::Member& member : view) {
    Segment& segment = *member.segment;
    if (number < segment.descriptor().rows) {
      HeldBlock block;
      const uint32_t row = segment.hold_row(store, number, block);
      if (member.window.contains(block->stamp(row))) {
        output.emit(segment, *block, row,
                    std::string(block->prefix()).append(block->suffix(block->key_of_row(row))));
      }
      block.release(store);
      return;
    }
    number -= segment.descriptor().rows;
  }
}

}  // namespace asof
