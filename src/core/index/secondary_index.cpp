#include "core/index/secondary_index.h"

#include "core/index/sidecar.h"

namespace asof {

SecondaryIndex::SecondaryIndex(uint64_t signature, const Layout& table,
                               std::vector<uint32_t> columns)
    : sidecar_layout_{signature, sidecar_columns()}, columns_(std::move(columns)) {
  for (const uint32_t column : columns_) {
    fields_.push_back(table.columns[column].id);
  }
}

IndexSummary summarize(const View& view, const SecondaryIndex& index) {
  IndexSummary summary;
  KeySketch sketch;
  double most_values = 0;
  double all_values = 0;
  for (const View::Member& member : view) {
    for_each_part(member, index, [&](const IndexedPart& part) {
      const Sidecar* sidecar = part.sidecar(index);
      if (sidecar == nullptr) {
        summary.unindexed_rows += part.rows;
        summary.pending_rows += part.lacks_sidecar(index) ? part.rows : 0;
      } else if (!sidecar->empty()) {
        const Descriptor& stored = part.stored.open(*sidecar, index.sidecar_layout()).descriptor();
        ++summary.sidecars;
        summary.entries += stored.rows;
        summary.bytes += stored.bytes();
        sketch.merge(stored.sketch);
        most_values = std::max(most_values, static_cast<double>(stored.keys));
        all_values += static_cast<double>(stored.keys);
      }
    });
  }
  summary.values = std::clamp(sketch.estimate(), most_values, all_values);
  return summary;
}

}  // namespace asof
