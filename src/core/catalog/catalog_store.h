// What an object catalog holds, and the ordered look-ups that its rules need.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

namespace asof {

constexpr uint64_t kLargestId = std::numeric_limits<uint64_t>::max();

struct FooterEntry {
  uint64_t region_id;
  uint64_t min_entry_id;
  uint64_t max_entry_id;
  uint64_t entry_count;
  uint64_t segment_offset;
  uint64_t segment_len;
  uint32_t segment_crc32;

  bool operator==(const FooterEntry&) const = default;
};

using Footer = std::vector<FooterEntry>;

struct IndexedSegment {
  uint64_t object_seq;
  FooterEntry entry;
  bool live;

  bool operator==(const IndexedSegment&) const = default;
};

// What outlasts a region's segments.
struct RegionMarks {
  std::optional<uint64_t> watermark;
  std::optional<uint64_t> largest_removed;
};

struct CatalogTotals {
  uint64_t largest_entry_id = 0;
  // The first object with a live segment, if there is one. A search starts here, so that it does
  // not pass what the store still keeps of segments that were live.
  uint64_t none_live_below = kLargestId;
};

// Each call sees the writes of those before it, and nobody else writes meanwhile.
class CatalogStore {
 public:
  using Visit = std::function<bool(const IndexedSegment&)>;  // false ends the visit

  virtual ~CatalogStore() = default;

  virtual bool has_object(uint64_t seq) = 0;
  virtual std::optional<uint64_t> last_object() = 0;
  virtual std::optional<uint64_t> first_live_object(uint64_t from) = 0;
  virtual void add_object(uint64_t seq, const std::vector<IndexedSegment>& segments) = 0;
  // The object exists. Its footer comes back in order of region.
  virtual Footer remove_object(uint64_t seq) = 0;

  // These three concern the region's segments whose largest id is from `low` to `high`.
  virtual void visit_rising(uint64_t region, uint64_t low, uint64_t high, const Visit& visit) = 0;
  virtual std::optional<IndexedSegment> highest(uint64_t region, uint64_t low, uint64_t high) = 0;
  virtual void end_lives(uint64_t region, uint64_t low, uint64_t high) = 0;

  virtual RegionMarks marks(uint64_t region) = 0;
  virtual void set_marks(uint64_t region, const RegionMarks& marks) = 0;
  virtual CatalogTotals totals() = 0;
  // The last call of every change.
  virtual void set_totals(const CatalogTotals& totals) = 0;
};

}  // namespace asof
