// Log records, descriptors, index nodes, filters, blocks, wide values, overlays and sidecars. An
// input picks one of a few sound tables, and replaces one of its log records or pages. Checksums
// pass.
#include "core/history/changes.h"
#include "core/history/log_record.h"
#include "core/history/prune.h"
#include "core/history/repeats.h"
#include "core/history/summary.h"
#include "core/index/index_search.h"
#include "core/segment/verify.h"
#include "random_table.h"
#include "targets.h"

namespace asof::fuzz {
namespace {

using namespace test;

// Small, so that a run is quick, but with every kind of node, block and value among them.
constexpr Profile kSmallProfiles[] = {
    {.name = "Inlined", .key_kind = Keys::kTiny, .keys = 4, .rows = 8, .segments = 2},
    {.name = "Paged", .keys = 60, .rows = 150, .segments = 1, .stamps = Stamps::kRising},
    {.name = "Extreme", .keys = 3, .rows = 12, .segments = 2, .stamps = Stamps::kExtreme},
    {.name = "HotKey",
     .keys = 3,
     .rows = 24,
     .segments = 1,
     .values = Values::kBulky,
     .hot_key = true},
    {.name = "Wide", .keys = 3, .rows = 6, .segments = 1, .values = Values::kWide},
    {.name = "Deep", .key_kind = Keys::kHuge, .keys = 12, .rows = 12, .segments = 1},
};

// The start of an input. The rest is the part's new bytes, less the checksum.
struct Choice {
  uint8_t table;
  uint8_t part;
  uint16_t questions;  // seeds what is asked of the table
};

// Whose pages an input may replace.
enum class Focus { kSegments, kOverlays, kSidecars };

class FirstColumnIndex final : public SecondaryIndex {
 public:
  explicit FirstColumnIndex(const Layout& layout) : SecondaryIndex(1, layout, {0}) {}

  bool append_value(Bytes /*key*/, std::span<const Cell> cells, std::string& value) const override {
    value.append(cells[0].is_null() ? "" : cells[0].bytes().substr(0, 1));
    return !cells[0].is_null();
  }
};

Descriptor write_overlay(RandomTable& table, size_t stride) {
  const Descriptor& target = table.segments.front();
  OverlayWriter writer(target.nonce, table.store);
  const auto fill = [&](const ColumnSpec& field, size_t step, const auto& cell_of) {
    for (int64_t row = 0; row < target.rows; row += static_cast<int64_t>(step)) {
      writer.add(field, row, cell_of());
    }
  };
  fill(kDeletionField, 4 * stride + 1, [] { return Cell(); });
  std::string bytes;
  for (const ColumnSpec& column : table.layout.columns) {
    fill(column, stride, [&] {
      bytes = table.profile.value(table.random, ColumnKind::kBytes).value_or("");
      return column.kind == ColumnKind::kBytes ? Cell::of_bytes(bytes)
                                               : Cell::of_integer(std::ssize(bytes));
    });
  }
  fill(kFlagsField, 2 * stride, [] { return Cell::of_integer(kRestored); });
  return writer.finish();
}

// A table whose last segment is a write, and whose others a manifest has taken over.
struct Subject {
  Subject(const Profile& profile, Focus wanted)
      : table(profile), index(table.layout), focus(wanted) {
    const auto base_pages = table.store.pages;
    const bool has_overlays = focus == Focus::kOverlays;
    for (size_t i = 0; focus == Focus::kSidecars && i < table.view.size(); ++i) {
      for_each_part(table.view[i], index, [&](const IndexedPart& part) {
        table.segments[i].sidecars = {
            write_sidecar(part, index, table.store, table.store, SIZE_MAX)};
      });
    }
    std::vector<std::string> encoded;
    encoded.reserve(table.segments.size() + 2);
    Manifest listed;
    for (const Descriptor& segment : std::span(table.segments).first(table.segments.size() - 1)) {
      listed.segments.push_back({encoded.emplace_back(segment.encode())});
    }
    Change changed;
    if (has_overlays) {
      listed.overlays = {encoded.emplace_back(write_overlay(table, 1).encode())};
      changed.overlays = {encoded.emplace_back(write_overlay(table, 3).encode())};
    }
    manifest = encode_manifest(listed, 1);
    write = encode_write(table.segments.back(), 0);
    change = encode_change(changed, 2, 0);

    parts = {&manifest, has_overlays ? &change : &write};
    for (auto& [place, page] : table.store.pages) {
      // The middle of a huge key or value steers nothing.
      const bool is_filler =
          page.size() > kPageCapacity && std::ranges::count(page, 'k') > std::ssize(page) - 20;
      if (!is_filler && base_pages.contains(place) == (focus == Focus::kSegments)) {
        parts.push_back(&page);
      }
    }
    table.store.skip_checksums = true;
  }

  View read_log() const {
    const Manifest listed = decode_manifest(manifest);
    const Change changed = decode_change(change);
    View view;
    const auto add = [&](Bytes descriptor, int64_t cut) {
      view.add(std::make_shared<Segment>(Descriptor::decode(descriptor), table.layout),
               std::min(cut, changed.cut));
    };
    for (const Manifest::Listed& segment : listed.segments) {
      add(segment.descriptor, segment.cut);
    }
    add(decode_write(write), kHighest);
    Overlays overlays;
    for (const std::vector<Bytes>* descriptors : {&listed.overlays, &changed.overlays}) {
      for (const Bytes descriptor : *descriptors) {
        overlays.push_back(open_overlay(Descriptor::decode(descriptor)));
      }
    }
    return with_overlays(view, overlays, table.layout);
  }

  void search(const View& view) {
    if (table.random.one_in(4)) {
      verify_sidecars(view[0], index, table.store);
      table.store.release_all();  // as asof.verify does, since it goes on after an error
      summarize(view, index);
      return;
    }
    const bool as_of = table.random.one_in(2);
    Selection selection = table.any_query(false, as_of).selection;
    selection.backward &= as_of;
    const KeyRange keys{table.random.one_in(2) ? "" : table.any_key(), std::nullopt};
    const std::string value(1, table.random.one_of({'\0', '\1', '\xff'}));
    const KeyRange values{value, std::nullopt, table.random.one_in(2)};
    IndexSearch search(view, index, table.store, table.store,
                       table.random.one_of<size_t>({500, SIZE_MAX}));
    search.start(selection, keys);
    search.add_values({&values, 1});
    while (!search.next(1 + table.random.below(50)).keys.empty()) {
      table.store.poll();
    }
  }

  void ask(const View& view) {
    if (focus == Focus::kSidecars) {
      search(view);
      return;
    }
    MemoryStore& store = table.store;
    const View::Member& member = view[table.random.below(view.size())];
    switch (table.random.below(14)) {
      case 0:
        verify_segment(member.overlays ? member.overlays->overlays().back()->descriptor()
                                       : member.descriptor(),
                       store);
        break;
      case 1:
        merge_segments(view, table.layout, store, OnRepeat::kReplace);
        break;
      case 2:
        count_rows(view, store);
        find_checkpoints(view, store);
        find_restored_after(view, store, table.any_stamp().checkpoint);
        view.estimate_keys();
        view.estimate_rows(table.any_window());
        view.merge_candidates();
        break;
      case 3:
        find_repeat(*member.segment, table.view, store);
        break;
      case 4:
        write_prune(view, table.any_stamp().checkpoint, store);
        break;
      case 5:
        if (member.overlays) {
          merge_overlays(member.overlays->overlays(), table.layout, store);
        }
        break;
      case 6:
        table.read(view, table.everything());
        break;
      default:
        table.read(view, table.any_query(table.random.one_in(2), table.random.one_in(2)));
    }
  }

  RandomTable table;
  const FirstColumnIndex index;
  const Focus focus;
  std::string manifest;
  std::string write;
  std::string change;
  std::vector<std::string*> parts;
};

class TableTarget final : public Target {
 public:
  explicit TableTarget(Focus focus) {
    for (const Profile& profile : kSmallProfiles) {
      if (focus == Focus::kSegments || profile.key_kind != Keys::kHuge) {
        subjects_.push_back(std::make_unique<Subject>(profile, focus));
      }
    }
  }

  std::vector<std::string> seeds() override {
    std::vector<std::string> inputs;
    for (size_t table = 0; table < subjects_.size(); ++table) {
      const std::vector<std::string*>& parts = subjects_[table]->parts;
      for (size_t part = 0; part < parts.size(); ++part) {
        for (uint16_t questions = 0; questions < 4; ++questions) {
          std::string& input = inputs.emplace_back(
              bytes_of(Choice{static_cast<uint8_t>(table), static_cast<uint8_t>(part), questions}));
          input.append(*parts[part], 0, parts[part]->size() - kChecksumSize);
          EXPECT_TRUE(is_accepted(input)) << "a seed is refused";
        }
      }
    }
    return inputs;
  }

  void run(Bytes input) override {
    if (input.size() >= sizeof(Choice)) {
      is_accepted(input);
    }
  }

 private:
  bool is_accepted(Bytes input) {
    const auto choice = load<Choice>(input.data());
    Subject& subject = *subjects_[choice.table % subjects_.size()];
    std::string damaged(input.substr(sizeof choice));
    append(damaged, hash_bytes(damaged));
    damaged.shrink_to_fit();
    std::string& part = *subject.parts[choice.part % subject.parts.size()];
    part.swap(damaged);

    RandomTable& table = subject.table;
    const auto last_page = table.store.pages.empty() ? std::pair<int64_t, uint32_t>()
                                                     : table.store.pages.rbegin()->first;
    GTEST_FLAG_SET(random_seed, choice.questions);
    table.random = Random();
    table.vary_limits();
    table.store.work_left = 2000;
    bool accepted = false;
    try {
      const View view = subject.read_log();
      subject.ask(view);
      subject.ask(view);
      EXPECT_EQ(table.store.pins(), 0U);
      accepted = true;
    } catch (const Error&) {
    } catch (const MemoryStore::Cancelled&) {
    }
    table.store.release_all();
    table.store.pages.erase(table.store.pages.upper_bound(last_page), table.store.pages.end());
    part.swap(damaged);
    return accepted;
  }

  std::vector<std::unique_ptr<Subject>> subjects_;
};

}  // namespace

std::unique_ptr<Target> segments_target() {
  return std::make_unique<TableTarget>(Focus::kSegments);
}
std::unique_ptr<Target> overlays_target() {
  return std::make_unique<TableTarget>(Focus::kOverlays);
}
std::unique_ptr<Target> indexes_target() { return std::make_unique<TableTarget>(Focus::kSidecars); }

}  // namespace asof::fuzz
