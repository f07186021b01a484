#include "core/history/changes.h"

#include "core/history/row_reader.h"

namespace asof {
namespace {

uint8_t visible_flags(const Row& row) { return row.flags & ~kWeak; }

bool same_values(const Row* a, const Row* b, const Layout& layout) {
  if (a == nullptr || b == nullptr) {
    return a == b;
  }
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    if (!a->cells[i].equals(b->cells[i], layout.columns[i].kind)) {
      return false;
    }
  }
  return visible_flags(*a) == visible_flags(*b);
}

// A pending cell's key is its segment's nonce, the stripe's key and the offset. Its checkpoint is
// the row's number, and its version the field's id.
class OverlaySink final : public RowSink {
 public:
  OverlaySink(const Layout& layout, PageStore& store) : layout_(layout), store_(store) {}

  void add(const Row& cell) override {
    const auto target = load<uint64_t>(cell.key.data());
    if (!writer_ || target != target_) {
      close();
      writer_.emplace(target_ = target, store_);
    }
    const ColumnSpec& field = *find_field(layout_, static_cast<uint32_t>(cell.stamp.version));
    writer_->add(field, cell.stamp.checkpoint, cell.cells[value_column(field.kind)]);
  }

  std::vector<Descriptor> finish() {
    close();
    return std::move(overlays_);
  }

 private:
  void close() {
    if (writer_) {
      overlays_.push_back(writer_->finish());
    }
  }

  const Layout& layout_;
  PageStore& store_;
  uint64_t target_ = 0;
  std::optional<OverlayWriter> writer_;
  std::vector<Descriptor> overlays_;
};

}  // namespace

void Changes::add(const View& view, int64_t number, const ColumnSpec& field, Cell value) {
  const View::Member& member = view.member_of_row(number);
  const int64_t row = number - member.first_number;
  key_.clear();
  append(key_, member.descriptor().nonce);
  append_stripe_key(key_, stripe_of(row), field.id);
  append(key_, __builtin_bswap16(offset_of(row)));
  std::array<Cell, 2> cells{};
  cells[value_column(field.kind)] = value;
  cells_.add({key_, {row, field.id}, 0, cells});
  if (cells_.memory() > max_memory_) {
    cells_.spill();
  }
}

void Changes::update(const View& view, const Row& row, const Row& wanted, bool always) {
  for (size_t i = 0; i < layout_.columns.size(); ++i) {
    if (!row.cells[i].equals(wanted.cells[i], layout_.columns[i].kind)) {
      add(view, row.number, layout_.columns[i], wanted.cells[i]);
    }
  }
  if (visible_flags(row) != visible_flags(wanted) ||
      (always && same_values(&row, &wanted, layout_))) {
    add(view, row.number, kFlagsField, Cell::of_integer(visible_flags(wanted)));
  }
}

void Changes::erase_copies(const View& view, PageStore& store, Bytes key, Stamp stamp,
                           const View& handled) {
  for (const View::Member& member : view) {
    if (!member.window.contains(stamp) || handled.find(member.descriptor().nonce) != nullptr) {
      continue;
    }
    View alone;
    alone.add(member);
    Probe probe;
    probe.key = key;
    probe.bound = stamp;
    Lookup(alone, store).find({&probe, 1}, Seek::kExact);
    const int64_t row = probe.block().first_row() + probe.row;
    probe.release(store);
    if (probe.member != nullptr) {
      erase(view, member.first_number + row);
    }
  }
}

std::vector<Descriptor> Changes::write(PageStore& store) {
  OverlaySink sink(layout_, store);
  cells_.emit(sink);
  return sink.finish();
}

View with_overlays(const View& view, const Overlays& added, const Layout& layout) {
  View changed;
  for (View::Member member : view) {
    Overlays all = member.overlays ? member.overlays->overlays() : Overlays();
    const size_t had = all.size();
    std::ranges::copy_if(added, std::back_inserter(all), [&](const auto& overlay) {
      return overlay->descriptor().overlay.target == member.descriptor().nonce;
    });
    if (all.size() > had) {
      member.overlays = std::make_shared<OverlayStack>(all, layout, member.overlays.get(),
                                                       member.descriptor().rows);
    }
    changed.add(member);
  }
  return changed;
}

void rebase(const Rebase& views, const std::shared_ptr<Segment>& overlay, const Layout& layout,
            PageStore& store, Changes& changes) {
  const View::Member& target = *views.before.find(overlay->descriptor().overlay.target);
  RowReader stored(views.before, layout, store);
  RowReader before(views.before, layout, store);
  RowReader after(views.after, layout, store);
  RowReader present(views.present, layout, store);

  const auto redo = [&](const Row& changed) {
    const Row* row = present.find(changed.key, changed.stamp);
    if (!same_values(row, before.find(changed.key, changed.stamp), layout) &&
        !views.on_conflict()) {
      return;
    }
    const Row* wanted = after.find(changed.key, changed.stamp);
    if (wanted == nullptr) {
      changes.erase_copies(views.present, store, changed.key, changed.stamp, views.before);
    } else if (row != nullptr &&
               !views.before.find(views.present.member_of_row(row->number).descriptor().nonce)) {
      changes.update(views.present, *row, *wanted);
    }
  };
  OverlayStack({overlay}, layout).for_each_stripe(store, [&](int64_t first, const Stripe& stripe) {
    for (const OffsetSet* offsets : {&stripe.deleted(), &stripe.overlaid()}) {
      offsets->for_each([&](uint32_t offset) {
        require_sound(first + offset < target.descriptor().rows, "a row lies outside its segment");
        if (const Row* changed = stored.read(target.first_number + first + offset)) {
          redo(*changed);
        }
      });
    }
  });
}

}  // namespace asof
