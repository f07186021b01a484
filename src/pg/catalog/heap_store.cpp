#include "pg/catalog/heap_store.h"

#include <array>

#include "pg/catalog/unsigned_numeric.h"
#include "pg/rows/memory.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_type_d.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

enum Heap : size_t { kSegments, kObjects, kMarks, kTotals };
enum SegmentColumn { kSeq, kRegion, kMinId, kMaxId, kCount, kOffset, kLength, kCrc, kLive };
enum SegmentIndex { kByRegion = 1, kLiveBySeq };
// Both start with their version.
enum MarksColumn { kVersion, kMarkedRegion, kWatermark, kLargestRemoved };
enum TotalsColumn { kLargestEntryId = 1, kNoneLiveBelow };

KindDescription describe() {
  constexpr auto kRequired = KindColumn::kRequired;
  const KindHeap segments{
      "rows",
      {{"object_seq", NUMERICOID, kRequired},
       {"region_id", NUMERICOID, kRequired},
       {"min_entry_id", NUMERICOID, kRequired},
       {"max_entry_id", NUMERICOID, kRequired},
       {"entry_count", INT8OID, kRequired},
       {"segment_offset", NUMERICOID, kRequired},
       {"segment_len", NUMERICOID, kRequired},
       {"segment_crc32", INT8OID, kRequired},
       {"live", BOOLOID, kRequired}},
      {{{kSeq, kRegion}}, {{kRegion, kMaxId}, std::nullopt, kMinId}, {{kSeq}, kLive}}};
  const KindHeap objects{"seqs", {{"object_seq", NUMERICOID, kRequired}}, {{{kSeq}}}};
  const KindHeap marks{"marks",
                       {{"version", INT8OID, kRequired},
                        {"region_id", NUMERICOID, kRequired},
                        {"watermark", NUMERICOID},
                        {"largest_removed", NUMERICOID}},
                       {{{kMarkedRegion, kVersion}}}};
  const KindHeap totals{"totals",
                        {{"version", INT8OID, kRequired},
                         {"largest_entry_id", NUMERICOID, kRequired},
                         {"none_live_below", NUMERICOID, kRequired}},
                        {{{kVersion}}}};
  return {.name = "object_catalog",
          .noun = "an object catalog",
          .heaps = {segments, objects, marks, totals},
          .commands = {},
          .hint = "Use asof.insert_object, asof.obsolete and asof.remove_object."};
}

class ObjectCatalogKind final : public TableKind {
 public:
  ObjectCatalogKind() : TableKind(describe()) {}

  bool check_option(std::string_view name, std::string_view value) const override {
    if (name == kReleaseRegionOption) {
      parse_unsigned(value, "release_region");
    }
    return name == kReleaseRegionOption;
  }
};

uint64_t bigint_in(Datum value, const char* name, int64_t largest) {
  const int64_t number = DatumGetInt64(value);
  if (number < 0 || number > largest) {
    throw SqlError(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
                   name + (' ' + std::to_string(number)) + " is out of range")
        .hint("Give a number that is not negative, and at most " + std::to_string(largest) + ".");
  }
  return number;
}

uint64_t id_at(const TableRow& row, int column) { return unsigned_in(row[column], "a stored id"); }

std::optional<uint64_t> optional_id_at(const std::optional<StoredRow>& row, int column) {
  return row && !row->is_null(column) ? std::optional(id_at(*row, column)) : std::nullopt;
}

std::optional<Datum> optional_numeric(std::optional<uint64_t> value) {
  return value ? std::optional(numeric_of(*value)) : std::nullopt;
}

int64_t version_of(const std::optional<StoredRow>& row) {
  return row ? DatumGetInt64((*row)[kVersion]) : 0;
}

IndexedSegment segment_in(const TableRow& row) {
  Datum fields[kFooterFields];
  for (int i = 0; i < kFooterFields; ++i) {
    fields[i] = row[kRegion + i];
  }
  return {id_at(row, kSeq), footer_entry_in(fields), DatumGetBool(row[kLive])};
}

std::vector<IndexBound> equal_to(Datum key) { return {{0, BTEqualStrategyNumber, key}}; }

std::vector<IndexBound> region_range(uint64_t region, uint64_t low, uint64_t high) {
  return {{0, BTEqualStrategyNumber, numeric_of(region)},
          {1, BTGreaterEqualStrategyNumber, numeric_of(low)},
          {1, BTLessEqualStrategyNumber, numeric_of(high)}};
}

}  // namespace

const TableKind& object_catalog_kind() {
  static const ObjectCatalogKind kind;
  return kind;
}

uint64_t release_region_of(const RowTable& catalog) {
  const std::string text = catalog.options().get(kReleaseRegionOption);
  return text.empty() ? kLargestId : parse_unsigned(text, "release_region");
}

FooterEntry footer_entry_in(const Datum* fields) {
  return {unsigned_in(fields[0], "region_id"),
          unsigned_in(fields[1], "min_entry_id"),
          unsigned_in(fields[2], "max_entry_id"),
          bigint_in(fields[3], "entry_count", PG_INT64_MAX),
          unsigned_in(fields[4], "segment_offset"),
          unsigned_in(fields[5], "segment_len"),
          static_cast<uint32_t>(bigint_in(fields[6], "segment_crc32", PG_UINT32_MAX))};
}

void set_footer_fields(const FooterEntry& entry, Datum* fields) {
  std::ranges::copy(std::array{numeric_of(entry.region_id), numeric_of(entry.min_entry_id),
                               numeric_of(entry.max_entry_id), Int64GetDatum(entry.entry_count),
                               numeric_of(entry.segment_offset), numeric_of(entry.segment_len),
                               Int64GetDatum(entry.segment_crc32)},
                    fields);
}

void HeapCatalogStore::scan(size_t heap, int index, const Bounds& bounds,
                            const std::function<bool(const StoredRow&)>& visit) {
  table_.heap(heap).scan(index, bounds, ForwardScanDirection, table_.snapshot(),
                         [&](const StoredRow& row) {
                           bool more = false;
                           in_scratch_context([&] { more = visit(row); });
                           return more;
                         });
}

std::optional<StoredRow> HeapCatalogStore::last(size_t heap, int index, const Bounds& bounds) {
  return table_.heap(heap).first(index, bounds, BackwardScanDirection, table_.snapshot());
}

void HeapCatalogStore::require_newest() {
  if (!IsolationUsesXactSnapshot()) {
    return;
  }
  Snapshot latest = call([] { return RegisterSnapshot(GetLatestSnapshot()); });
  const int64_t newest =
      version_of(table_.heap(kTotals).first(kPrimaryKey, {}, BackwardScanDirection, latest));
  call([&] { UnregisterSnapshot(latest); });
  if (newest != version_of(last(kTotals, kPrimaryKey, {}))) {
    throw SqlError(
        ERRCODE_T_R_SERIALIZATION_FAILURE,
        "could not serialize access due to a concurrent change of " + table_.quoted_name())
        .hint("Retry the transaction.");
  }
}

Footer HeapCatalogStore::footer_of(Datum seq, bool remove) {
  Footer footer;
  scan(kSegments, kPrimaryKey, equal_to(seq), [&](const StoredRow& row) {
    footer.push_back(segment_in(row).entry);
    if (remove) {
      table_.rows().remove(row.place);
    }
    return true;
  });
  return footer;
}

void HeapCatalogStore::visit_objects(const std::function<void(uint64_t, const Footer&)>& visit) {
  scan(kObjects, kPrimaryKey, {}, [&](const StoredRow& object) {
    visit(id_at(object, kSeq), footer_of(object[kSeq], false));
    return true;
  });
}

bool HeapCatalogStore::has_object(uint64_t seq) {
  return table_.heap(kObjects).find(numeric_of(seq), table_.snapshot()).has_value();
}

std::optional<uint64_t> HeapCatalogStore::last_object() {
  return optional_id_at(last(kObjects, kPrimaryKey, {}), kSeq);
}

std::optional<uint64_t> HeapCatalogStore::first_live_object(uint64_t from) {
  return optional_id_at(
      table_.rows().first(kLiveBySeq, {{0, BTGreaterEqualStrategyNumber, numeric_of(from)}},
                          ForwardScanDirection, table_.snapshot()),
      kSeq);
}

void HeapCatalogStore::add_object(uint64_t seq, const std::vector<IndexedSegment>& segments) {
  TableRow object = table_.heap(kObjects).new_row();
  object.set(kSeq, numeric_of(seq));
  table_.heap(kObjects).insert(object);
  std::vector<TableRow> rows;
  for (const IndexedSegment& segment : segments) {
    TableRow& row = rows.emplace_back(table_.rows().new_row());
    row.set(kSeq, object[kSeq]);
    set_footer_fields(segment.entry, row.values() + kRegion);
    std::fill_n(row.nulls() + kRegion, kFooterFields, false);
    row.set(kLive, BoolGetDatum(segment.live));
  }
  table_.rows().insert(rows);
  table_.show_writes();
}

Footer HeapCatalogStore::remove_object(uint64_t seq) {
  const Datum key = numeric_of(seq);
  scan(kObjects, kPrimaryKey, equal_to(key), [&](const StoredRow& object) {
    table_.heap(kObjects).remove(object.place);
    return false;
  });
  Footer footer = footer_of(key, true);
  table_.show_writes();
  return footer;
}

void HeapCatalogStore::visit_rising(uint64_t region, uint64_t low, uint64_t high,
                                    const Visit& visit) {
  in_scratch_context([&] {
    scan(kSegments, kByRegion, region_range(region, low, high),
         [&](const StoredRow& row) { return visit(segment_in(row)); });
  });
}

std::optional<IndexedSegment> HeapCatalogStore::highest(uint64_t region, uint64_t low,
                                                        uint64_t high) {
  std::optional<IndexedSegment> found;
  in_scratch_context([&] {
    if (const auto row = last(kSegments, kByRegion, region_range(region, low, high))) {
      found = segment_in(*row);
    }
  });
  return found;
}

void HeapCatalogStore::end_lives(uint64_t region, uint64_t low, uint64_t high) {
  scan(kSegments, kByRegion, region_range(region, low, high), [&](StoredRow row) {
    if (DatumGetBool(row[kLive])) {
      row.set(kLive, BoolGetDatum(false));
      table_.rows().update(row.place, row);
    }
    return true;
  });
  table_.show_writes();
}

void HeapCatalogStore::replace_version(size_t heap, const Bounds& key, TableRow row) {
  const std::optional<StoredRow> old = last(heap, kPrimaryKey, key);
  if (old) {
    table_.heap(heap).remove(old->place);
  }
  row.set(kVersion, Int64GetDatum(version_of(old) + 1));
  table_.heap(heap).insert(row);
  table_.show_writes();
}

RegionMarks HeapCatalogStore::marks(uint64_t region) {
  RegionMarks found;
  in_scratch_context([&] {
    const std::optional<StoredRow> row = last(kMarks, kPrimaryKey, equal_to(numeric_of(region)));
    found = {optional_id_at(row, kWatermark), optional_id_at(row, kLargestRemoved)};
  });
  return found;
}

void HeapCatalogStore::set_marks(uint64_t region, const RegionMarks& marks) {
  in_scratch_context([&] {
    TableRow row = table_.heap(kMarks).new_row();
    row.set(kMarkedRegion, numeric_of(region));
    row.set(kWatermark, optional_numeric(marks.watermark));
    row.set(kLargestRemoved, optional_numeric(marks.largest_removed));
    replace_version(kMarks, equal_to(row[kMarkedRegion]), row);
  });
}

CatalogTotals HeapCatalogStore::totals() {
  const std::optional<StoredRow> row = last(kTotals, kPrimaryKey, {});
  return row ? CatalogTotals{id_at(*row, kLargestEntryId), id_at(*row, kNoneLiveBelow)}
             : CatalogTotals{};
}

void HeapCatalogStore::set_totals(const CatalogTotals& totals) {
  TableRow row = table_.heap(kTotals).new_row();
  row.set(kLargestEntryId, numeric_of(totals.largest_entry_id));
  row.set(kNoneLiveBelow, numeric_of(totals.none_live_below));
  replace_version(kTotals, {}, row);
}

}  // namespace asof::pg
