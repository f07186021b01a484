#include "core/history/sample.h"

namespace asof {

void emit_stored_row(const View& view, PageStore& store, int64_t number, Output& output) {
  NodeCache::instance().trim();
  const View::Member& member = view.member_of_row(number);
  number -= member.first_number;
  if (member.overlays && member.overlays->is_deleted(store, number)) {
    return;
  }
  HeldBlock block;
  const uint32_t row = member.segment->hold_row(store, number, block);
  if (member.window.contains(block->stamp(row))) {
    output.emit(member, block, row, block->key(block->key_of_row(row)));
  }
  block.release(store);
}

}  // namespace asof
