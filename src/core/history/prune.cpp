#include "core/history/prune.h"

#include "core/history/range_scan.h"
#include "core/history/summary.h"

namespace asof {
namespace {

bool later_rows_matter(const View& view, int64_t horizon) { return last_restored(view) >= horizon; }

// Is given the rows before the horizon in order, and so deletes each segment's in order.
class Pruner final : public RowSink {
 public:
  Pruner(const View& view, int64_t horizon, PageStore& store)
      : view_(view),
        horizon_(horizon),
        store_(store),
        checks_next_row_(later_rows_matter(view, horizon)),
        writers_(view.size()) {}

  void add(const Row& row) override {
    meet(row.key);
    last_ = row.number;
    last_is_tombstone_ = (row.flags & kTombstone) != 0;
  }
  void add_repeat(const Row& row) {
    meet(row.key);
    erase(row.number);
  }

  std::vector<Descriptor> finish() {
    end_key();
    std::vector<Descriptor> overlays;
    for (const std::unique_ptr<OverlayWriter>& writer : writers_) {
      if (writer) {
        overlays.push_back(writer->finish());
      }
    }
    return overlays;
  }

 private:
  static constexpr int64_t kNone = -1;

  void meet(Bytes key) {
    if (key != key_) {
      end_key();
      key_.resize(key.size());
      copy_short(key_.data(), key);
    } else if (last_ != kNone) {
      erase(last_);
    }
    last_ = kNone;
  }

  void end_key() {
    if (last_ != kNone && last_is_tombstone_ && !(checks_next_row_ && is_next_row_restored())) {
      erase(last_);
    }
  }

  bool is_next_row_restored() {
    Probe next;
    next.key = key_;
    next.bound = {horizon_, kLowest};
    Lookup(view_, store_).find({&next, 1}, Seek::kCeiling);
    next.release(store_);
    return next.member != nullptr && (next.flags & kRestored) != 0;
  }

  void erase(int64_t number) {
    const View::Member& member = view_.member_of_row(number);
    std::unique_ptr<OverlayWriter>& writer = writers_[&member - &view_[0]];
    if (!writer) {
      writer = std::make_unique<OverlayWriter>(member.descriptor().nonce, store_);
    }
    writer->add(kDeletionField, number - member.first_number);
  }

  const View& view_;
  const int64_t horizon_;
  PageStore& store_;
  const bool checks_next_row_;
  std::vector<std::unique_ptr<OverlayWriter>> writers_;
  std::string key_;
  int64_t last_ = kNone;  // the key's last row so far
  bool last_is_tombstone_ = false;
};

}  // namespace

std::vector<Descriptor> write_prune(const View& view, int64_t horizon, PageStore& store) {
  if (horizon == kLowest) {
    return {};
  }
  Pruner pruner(view, horizon, store);
  Output output(view, store, {}, pruner);
  RangeScan scan(view, store, output);
  scan.on_repeat = [&](const Row& row) { pruner.add_repeat(row); };
  scan.emit_all({{kLowest, horizon - 1}, {}});
  return pruner.finish();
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
