// An object catalog in four heaps: its segments, which the foreign table shows, its objects, its
// regions' marks and its totals.
//
// Marks and totals are not updated. A change adds a row with a higher version and deletes the old
// one, so the first row that a backward scan meets is the present one, however often the same
// transaction has changed it.
#pragma once

#include "core/catalog/catalog_store.h"
#include "pg/rows/row_table.h"

namespace asof::pg {

constexpr std::string_view kReleaseRegionOption = "release_region";

const TableKind& object_catalog_kind();
uint64_t release_region_of(const RowTable& catalog);

// The fields of asof.footer_entry, which are also the table's columns after object_seq.
constexpr int kFooterFields = 7;
// Checks each field's range.
FooterEntry footer_entry_in(const Datum* fields);
void set_footer_fields(const FooterEntry& entry, Datum* fields);

class HeapCatalogStore final : public CatalogStore {
 public:
  explicit HeapCatalogStore(RowTable& catalog) : table_(catalog) {}

  // For a writer, once it has kept the others out: its snapshot must hold all that they did.
  void require_newest();
  void visit_objects(const std::function<void(uint64_t seq, const Footer&)>& visit);

  bool has_object(uint64_t seq) override;
  std::optional<uint64_t> last_object() override;
  std::optional<uint64_t> first_live_object(uint64_t from) override;
  void add_object(uint64_t seq, const std::vector<IndexedSegment>& segments) override;
  Footer remove_object(uint64_t seq) override;
  void visit_rising(uint64_t region, uint64_t low, uint64_t high, const Visit& visit) override;
  std::optional<IndexedSegment> highest(uint64_t region, uint64_t low, uint64_t high) override;
  void end_lives(uint64_t region, uint64_t low, uint64_t high) override;
  RegionMarks marks(uint64_t region) override;
  void set_marks(uint64_t region, const RegionMarks& marks) override;
  CatalogTotals totals() override;
  void set_totals(const CatalogTotals& totals) override;

 private:
  using Bounds = std::vector<IndexBound>;

  // Each row is visited in a memory context that is then reset.
  void scan(size_t heap, int index, const Bounds& bounds,
            const std::function<bool(const StoredRow&)>& visit);
  std::optional<StoredRow> last(size_t heap, int index, const Bounds& bounds);
  Footer footer_of(Datum seq, bool remove);
  void replace_version(size_t heap, const Bounds& key, TableRow row);

  RowTable& table_;
};

}  // namespace asof::pg
