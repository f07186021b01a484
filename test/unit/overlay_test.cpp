#include "core/overlay/overlay.h"

#include <map>
#include <set>

#include "errors.h"
#include "random.h"

namespace asof::test {
namespace {

constexpr FieldId kOverlayFields = 5;
// Around the edge of a container.
constexpr uint32_t kFirstOverlaid = 65520;
constexpr uint32_t kLastOverlaid = 65550;

struct ModelOverlay {
  int64_t version;
  std::map<FieldId, std::set<uint32_t>> cells;
};

struct RandomOverlays {
  explicit RandomOverlays(Random& random) {
    for (size_t count = random.below(7); count > 0; --count) {
      add(random);
    }
  }

  void add(Random& random) {
    ModelOverlay& entry = model.emplace_back(ModelOverlay{random.between(-1, 3), {}});
    const bool dense = random.one_in(2);
    std::vector<FieldId> fields;
    std::vector<Bitmap> coverage;
    std::vector<uint32_t> offsets;
    for (size_t count = 1 + random.below(4); count > 0; --count) {
      if (!dense || coverage.empty()) {
        offsets.resize(random.below(20));
        for (uint32_t& offset : offsets) {
          offset = random.between(kFirstOverlaid, kLastOverlaid);
        }
        coverage.push_back(Bitmap::of(offsets));
      }
      const auto field = static_cast<FieldId>(random.below(kOverlayFields));
      const bool fresh = entry.cells.try_emplace(field, offsets.begin(), offsets.end()).second;
      fields.push_back(fresh ? field : kTombstonedField);
    }
    overlays.emplace_back(entry.version, fields, coverage);
  }

  std::optional<FieldResolver::Winner> expected(FieldId field, uint32_t offset) const {
    std::optional<FieldResolver::Winner> winner;
    for (size_t place = 0; place < model.size(); ++place) {
      const auto cells = model[place].cells.find(field);
      if (cells != model[place].cells.end() && cells->second.contains(offset) &&
          (!winner || model[place].version >= model[winner->place].version)) {
        const uint32_t rank = std::distance(cells->second.begin(), cells->second.find(offset));
        winner = {place, rank};
      }
    }
    return winner;
  }

  void check() const {
    for (FieldId field = kTombstonedField; field <= kOverlayFields; ++field) {
      const FieldResolver resolver(overlays, field);
      for (uint32_t offset = kFirstOverlaid - 1; offset <= kLastOverlaid + 1; ++offset) {
        ASSERT_EQ(resolver.resolve(offset), expected(field, offset)) << field << ", " << offset;
      }
    }
  }

  std::vector<ModelOverlay> model;
  std::vector<Overlay> overlays;
};

std::vector<Overlay> overlays_of_versions(const std::vector<int64_t>& versions) {
  std::vector<Overlay> overlays;
  overlays.reserve(versions.size());
  for (const int64_t version : versions) {
    overlays.push_back(Overlay(version, {1}, {Bitmap::of({})}));
  }
  return overlays;
}

TEST(Overlay, ResolvesAsTheModelDoesBeforeAndAfterTombstones) {
  Random random;
  for (int round = 0; round < 300; ++round) {
    RandomOverlays list(random);
    list.check();
    std::vector<FieldId> obsolete(random.below(4));
    for (FieldId& field : obsolete) {
      field = static_cast<FieldId>(random.between(kTombstonedField, kOverlayFields));
    }
    for (size_t place = 0; place < list.model.size(); ++place) {
      list.overlays[place].tombstone(FieldSet(obsolete));
      for (const FieldId field : obsolete) {
        list.model[place].cells.erase(field);
      }
      ASSERT_EQ(list.overlays[place].has_live_field(), !list.model[place].cells.empty());
    }
    list.check();
  }
}

TEST(Overlay, SortsStably) {
  Random random;
  std::vector<int64_t> versions(200);
  std::set<std::pair<int64_t, size_t>> expected;
  for (size_t place = 0; place < versions.size(); ++place) {
    versions[place] = random.one_of<int64_t>({INT64_MIN, 0, 1, 2, INT64_MAX});
    expected.emplace(versions[place], place);
  }
  const std::vector<size_t> places = newest_last(overlays_of_versions(versions));
  ASSERT_EQ(places.size(), expected.size());
  size_t next = 0;
  for (const auto& [version, place] : expected) {
    ASSERT_EQ(places[next++], place);
  }
}

TEST(Overlay, FindsTheFirstPairOutOfOrder) {
  EXPECT_EQ(first_out_of_order({}), std::nullopt);
  EXPECT_EQ(first_out_of_order(overlays_of_versions({1, 2, 2, 3})), std::nullopt);
  EXPECT_EQ(first_out_of_order(overlays_of_versions({1, 5, 4, 3})), 1U);
  EXPECT_EQ(first_out_of_order(overlays_of_versions({1, 2, 1})), 1U);
}

TEST(Overlay, DenseFieldsShareOneBitmap) {
  const Overlay overlay(1, {4, 7}, {Bitmap::of({})});
  EXPECT_NE(overlay.coverage_of(4), nullptr);
  EXPECT_EQ(overlay.coverage_of(4), overlay.coverage_of(7));
}

TEST(Overlay, RefusesAShapeThatIsNeitherDenseNorSparse) {
  const auto error_for = [](const std::vector<FieldId>& fields, size_t bitmaps) {
    return error_of([&] { return Overlay(1, fields, std::vector(bitmaps, Bitmap::of({}))); });
  };
  EXPECT_EQ(error_for({1, 2, 3}, 0), Error::Kind::kCorrupt);
  EXPECT_EQ(error_for({1, 2, 3}, 2), Error::Kind::kCorrupt);
  EXPECT_EQ(error_for({1, 2, 3}, 4), Error::Kind::kCorrupt);
  EXPECT_EQ(error_for({1, 2, 1}, 3), Error::Kind::kCorrupt);
  EXPECT_EQ(error_for({kTombstonedField, 2, kTombstonedField}, 3), std::nullopt);
}

}  // namespace
}  // namespace asof::test
