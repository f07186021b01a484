// Reads one key's rows lazily, in stored or version order, either way.
//
// Each round selects the next k rows: it descends only into the segments, nodes and blocks whose
// bounds could hold one that beats the k-th found so far. Where versions rise with checkpoints,
// that is a seek in any of the four orders; where they do not, it is slower but still right.
#pragma once

#include "core/history/output.h"
#include "core/history/selection.h"

namespace asof {

class KeyScan {
 public:
  KeyScan(const View& view, PageStore& store, Output& output)
      : view_(view), store_(store), output_(output) {}

  // The key's bytes must last as long as the scan.
  void start(Bytes key, const Selection& selection);
  // Emits rows while the output has room. Returns false once there are no more.
  bool emit();
  // Instead: emits the first row, if there is one. The output has room.
  bool emit_first();

 private:
  // A stamp, rearranged so that places rise in the order of the scan.
  struct Place {
    int64_t major;
    int64_t minor;

    auto operator<=>(const Place&) const = default;
  };

  struct Candidate {
    Place place;
    int64_t precedence;
    size_t rank;
    int64_t row;
  };

  Place place_of(Stamp stamp) const;
  bool may_hold_wanted(const Window& bounds) const;
  void select(size_t wanted);
  void visit(size_t rank, IndexNode& node);
  void visit_block(size_t rank, BlockRef block);
  void keep_best();
  void emit_from_one_block();

  const View& view_;
  PageStore& store_;
  Output& output_;

  Bytes key_;
  KeyHash hash_;
  Selection selection_;
  Window window_;  // of the selection, in the segment being visited
  size_t round_size_ = 0;
  std::optional<Place> done_through_;
  std::optional<Place> cutoff_;  // set once the round has enough rows
  bool exhausted_ = false;
  std::vector<Candidate> candidates_;
  size_t emitted_ = 0;
  HeldBlock block_;
};

}  // namespace asof
