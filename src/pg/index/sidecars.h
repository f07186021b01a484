// Keeps segments' and overlays' sidecars in step with their table's indexes.
#pragma once

#include <map>

#include "pg/storage/heap_page_store.h"
#include "pg/storage/progress.h"

namespace asof::pg {

// Writes those of a segment that is not in the log yet.
void add_sidecars(const Table& table, HeapPageStore& store, Descriptor& segment);
// The same for overlays. `after` has the rows as they leave them, and the caller keeps other
// changes out.
void add_sidecars(const Table& table, HeapPageStore& store, const View& after,
                  std::vector<Descriptor>& overlays);
void remove_sidecars(HeapPageStore& store, const Descriptor& owner);

// Whether the segment or one of its overlays is due one.
bool lacks_sidecar(const Table& table, const View::Member& member);
// Whether one of them has a sidecar of an index that has gone.
bool has_stray_sidecar(const Table& table, const View::Member& member);

// Sidecars that have been written, and wait for a manifest to name them.
class NewSidecars {
 public:
  NewSidecars(const Table& table, HeapPageStore& store) : table_(table), store_(store) {}

  bool empty() const { return written_.empty(); }
  // How many rows write() would read.
  int64_t rows_due(const View::Member& member) const;
  // Writes those that the segment and its overlays are due.
  void write(const View::Member& member, ProgressReport& progress);

  // Gives them to `next`, the manifest that follows `log`, and takes stray ones out of it. Removes
  // the pages of all that it does not name, and returns their size.
  int64_t fit(const LogState& log, LoadedManifest& next);
  int64_t discard();

 private:
  template <class Visit>
  void for_each_due(const View::Member& member, Visit visit) const;
  void refit(std::shared_ptr<Segment>& owner, const Layout& layout);

  const Table& table_;
  HeapPageStore& store_;
  std::map<std::pair<uint64_t, uint64_t>, Sidecar> written_;  // by owner's nonce, and index
};

}  // namespace asof::pg
