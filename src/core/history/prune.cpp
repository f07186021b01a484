#include "core/history/prune.h"

#include "core/history/lookup.h"
#include "core/history/state_chunks.h"
#include "core/history/summary.h"

namespace asof {
namespace {

bool later_rows_matter(const View& view, int64_t horizon) { return last_restored(view) >= horizon; }

// Deletes a segment's rows before the horizon, in order, but for those that it is told to keep.
class SegmentPruner {
 public:
  SegmentPruner(const View::Member& member, int64_t horizon, PageStore& store)
      : target_(member.descriptor().nonce),
        store_(store),
        cursor_(member.cursor(store, {{kLowest, horizon - 1}, {}})),
        has_more_(cursor_.start({})) {
    cursor_.park();
  }

  void keep(int64_t row) {
    delete_below(row);
    ++next_;
  }

  std::optional<Descriptor> finish() {
    delete_below(kHighest);
    return writer_ ? std::optional(writer_->finish()) : std::nullopt;
  }

 private:
  void delete_below(int64_t end) {
    for (; (next_ < listed_.size() || list_more()) && first_row_ + listed_[next_] < end; ++next_) {
      if (!writer_) {
        writer_.emplace(target_, store_);
      }
      writer_->add(kDeletionField, first_row_ + listed_[next_]);
    }
  }

  bool list_more() {
    if (!has_more_) {
      return false;
    }
    cursor_.resume();
    first_row_ = cursor_.block().first_row();
    listed_.resize(cursor_.block()->rows());
    listed_.resize(cursor_.rows_ahead(listed_, false).size());
    next_ = 0;
    has_more_ = cursor_.next_after(listed_.back());
    cursor_.park();
    return true;
  }

  const uint64_t target_;
  PageStore& store_;
  Cursor cursor_;
  bool has_more_;
  int64_t first_row_ = 0;
  std::vector<uint32_t> listed_;  // rows of one block
  size_t next_ = 0;
  std::optional<OverlayWriter> writer_;
};

bool is_next_row_restored(const View& view, PageStore& store, Bytes key, int64_t horizon) {
  Probe next;
  next.key = key;
  next.bound = {horizon, kLowest};
  Lookup(view, store).find({&next, 1}, Seek::kCeiling);
  next.release(store);
  return next.member != nullptr && (next.flags & kRestored) != 0;
}

}  // namespace

std::vector<Descriptor> write_prune(const View& view, int64_t horizon, PageStore& store) {
  if (horizon == kLowest) {
    return {};
  }
  std::deque<SegmentPruner> pruners;
  for (const View::Member& member : view) {
    pruners.emplace_back(member, horizon, store);
  }
  const bool checks_next_row = later_rows_matter(view, horizon);
  StateChunks chunks(view, store, {}, {kLowest, horizon - 1});
  for (auto floors = chunks.next(); !floors.empty(); floors = chunks.next()) {
    for (const StateChunks::Floor& floor : floors) {
      if (!floor.is_hidden &&
          ((floor.flags & kTombstone) == 0 ||
           (checks_next_row && is_next_row_restored(view, store, floor.key, horizon)))) {
        pruners[floor.rank].keep(floor.row);
      }
    }
  }
  std::vector<Descriptor> overlays;
  for (SegmentPruner& pruner : pruners) {
    if (std::optional<Descriptor> overlay = pruner.finish()) {
      overlays.push_back(std::move(*overlay));
    }
  }
  return overlays;
}

bool prunes_alike(const View& a, const View& b, int64_t horizon) {
  const bool all_matter = later_rows_matter(a, horizon) || later_rows_matter(b, horizon);
  const auto deciding = [&](const View& view) {
    std::vector<View::Member> members;
    std::ranges::copy_if(view, std::back_inserter(members), [&](const View::Member& member) {
      return all_matter || member.window.checkpoints.min < horizon;
    });
    return members;
  };
  return deciding(a) == deciding(b);
}

bool delete_alike(std::span<const Descriptor> a, std::span<const Descriptor> b, uint64_t segment,
                  const Layout& layout, PageStore& store) {
  const auto on_segment = [&](std::span<const Descriptor> overlays) {
    Overlays found;
    for (const Descriptor& overlay : overlays) {
      if (overlay.overlay.target == segment) {
        found.push_back(open_overlay(overlay));
      }
    }
    return OverlayStack(std::move(found), layout);
  };
  OverlayStack one = on_segment(a);
  OverlayStack other = on_segment(b);
  bool alike = one.deletions() == other.deletions();
  one.for_each_stripe(store, [&](int64_t first, const Stripe& stripe) {
    stripe.deleted().for_each(
        [&](uint32_t offset) { alike = alike && other.is_deleted(store, first + offset); });
  });
  return alike;
}

}  // namespace asof
