#include "core/history/column_sizes.h"

#include <set>

namespace asof {
namespace {

constexpr int64_t kSampledBlocks = 512;  // of the whole view

void add_sizes(ColumnSizes& total, const ColumnSizes& part, double weight) {
  total.key.add(part.key, weight);
  total.checkpoint.add(part.checkpoint, weight);
  total.version.add(part.version, weight);
  for (size_t i = 0; i < total.cells.size(); ++i) {
    total.cells[i].add(part.cells[i], weight);
  }
}

void measure_value(const Descriptor& segment, PageStore& store, StoredCell stored,
                   ColumnSize& size) {
  Bytes start = stored.cell.bytes();
  size_t bytes = start.size();
  std::vector<char> first_page;
  if ((stored.form & kExternal) != 0) {
    const auto extent = ByteReader(start).read<Extent>();
    first_page = read_extent(store, segment, page_of(extent, 0));
    start = {first_page.data(), first_page.size()};
    bytes = extent.size;
    size.stored_bytes += extent.size;
  }
  size.value_bytes += static_cast<double>(
      (stored.form & kCompressed) != 0 ? ByteReader(start).read<uint32_t>() : bytes);
}

double packed_size(const ArrayHeader& array, size_t count) {
  return sizeof array + static_cast<double>(count * array.bits) / 8;
}

// `header` is that of the block's `column`.
ColumnSize measure_cells(const Descriptor& segment, PageStore& store, const Block& block,
                         uint32_t column, const ColumnHeader& header) {
  const ColumnKind kind = segment.columns[column].kind;
  ColumnSize size;
  std::set<const char*> entries;  // equal values may share one
  for (uint32_t row = 0; row < block.rows(); ++row) {
    const StoredCell stored = block.cell(column, kind, row);
    size.values += stored.cell.is_null() ? 0 : 1;
    if (kind == ColumnKind::kBytes && !stored.cell.bytes().empty()) {
      measure_value(segment, store, stored, size);
      const Bytes entry = stored.cell.bytes();
      size.stored_bytes += entries.insert(entry.data()).second ? std::ssize(entry) : 0;
    }
  }
  size.stored_bytes +=
      packed_size(header.values, block.rows()) +
      packed_size(header.nulls, kind == ColumnKind::kBytes ? entries.size() + 1 : block.rows());
  return size;
}

ColumnSizes measure_block(const Descriptor& segment, const Layout& layout, PageStore& store,
                          Bytes bytes) {
  const Block block(bytes);
  require_sound(block.columns() == segment.columns.size(), "a block does not match the index");
  ByteReader in(bytes);
  const auto header = in.read<BlockHeader>();
  const auto prefix_and_tags =
      static_cast<double>(in.take(header.prefix_size + header.keys).size());
  const double rows = block.rows();
  ColumnSizes sizes{{rows, 0,
                     prefix_and_tags + packed_size(header.key_bounds, block.keys() + 1) +
                         packed_size(header.row_bounds, block.keys() + 1)},
                    {rows, 0, packed_size(header.checkpoints, block.rows())},
                    {rows, 0, packed_size(header.versions, block.rows())},
                    std::vector<ColumnSize>(layout.columns.size())};
  for (uint32_t key = 0; key < block.keys(); ++key) {
    const RowSpan span = block.rows_of(key);
    const auto suffix = static_cast<double>(block.suffix(key).size());
    sizes.key.value_bytes += (span.end - span.begin) * (header.prefix_size + suffix);
    sizes.key.stored_bytes += suffix;
  }
  for (uint32_t i = 0; i < block.columns(); ++i) {
    const auto arrays = in.read<ColumnHeader>();
    if (const auto column = std::ranges::find(layout.columns, segment.columns[i]);
        column != layout.columns.end()) {
      sizes.cells[column - layout.columns.begin()] =
          measure_cells(segment, store, block, i, arrays);
    }
  }
  return sizes;
}

}  // namespace

void ColumnSize::add(const ColumnSize& other, double weight) {
  values += weight * other.values;
  value_bytes += weight * other.value_bytes;
  stored_bytes += weight * other.stored_bytes;
}

ColumnSizes measure_columns(const View& view, const Layout& layout, PageStore& store) {
  const ColumnSizes none{{}, {}, {}, std::vector<ColumnSize>(layout.columns.size())};
  int64_t all_blocks = 0;
  for (const View::Member& member : view) {
    all_blocks += member.descriptor().blocks;
  }
  ColumnSizes total = none;
  for (const View::Member& member : view) {
    const Descriptor& segment = member.descriptor();
    const int64_t stride = all_blocks <= kSampledBlocks
                               ? 0
                               : segment.rows / (1 + kSampledBlocks * segment.blocks / all_blocks);
    ColumnSizes sample = none;
    for (int64_t row = stride / 2; row < segment.rows;) {
      NodeCache::instance().trim();
      const BlockRef place = member.segment->block_of_row(store, row);
      const Child child = place.zone->child(place.slot);
      const std::vector<char> bytes = read_extent(store, segment, child.extent);
      add_sizes(sample, measure_block(segment, layout, store, {bytes.data(), bytes.size()}), 1);
      row = std::max(row + stride, std::max(child.end_row, row + 1));
    }
    add_sizes(total, sample, static_cast<double>(segment.rows) / sample.key.values);
  }
  return total;
}

}  // namespace asof
