// The rules of an index over numbered, immutable objects that hold a segment for each region.
#pragma once

#include <stdexcept>
#include <string>

#include "core/catalog/catalog_store.h"

namespace asof {

// An entry id is (object_seq << kPositionBits) | position.
constexpr int kPositionBits = 20;
constexpr uint64_t kSequenceLimit = uint64_t{1} << (64 - kPositionBits);

// Wide enough for the sequence after the largest.
using SequenceBound = unsigned __int128;

// Thrown before anything is changed.
class CatalogRefusal : public std::runtime_error {
 public:
  enum class Reason { kBadFooter, kSequenceTaken, kOutOfOrder, kBackwardRange, kExhausted };

  CatalogRefusal(Reason reason, const std::string& message)
      : std::runtime_error(message), reason_(reason) {}
  Reason reason() const { return reason_; }

 private:
  Reason reason_;
};

class ObjectCatalog {
 public:
  ObjectCatalog(CatalogStore& store, uint64_t release_region)
      : store_(store), release_region_(release_region) {}

  void insert_object(uint64_t seq, Footer footer);
  std::optional<Footer> remove_object(uint64_t seq);
  void obsolete(uint64_t region, uint64_t entry_id);

  SequenceBound reclaim_boundary(uint64_t from) const;
  // In order, whether live or not. The range is inclusive.
  void visit_entry_range(uint64_t region, uint64_t first, uint64_t last,
                         const std::function<void(const IndexedSegment&)>& visit) const;
  std::optional<uint64_t> region_max_entry_id(uint64_t region) const;
  uint64_t next_object_seq() const;

 private:
  void check_order(uint64_t seq, const FooterEntry& entry) const;
  SequenceBound after_last_object() const;
  void find_first_live_again();

  CatalogStore& store_;
  uint64_t release_region_;
};

}  // namespace asof
