// A history table's stored state, as one manifest and the pages of the segments that it lists.
// Nothing else in the archive knows what is in either.
#pragma once

#include "core/archive/transfer.h"
#include "pg/boundary/boundary.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace asof::pg {

// The owner calls close(), and keeps the snapshot registered until then.
class TableExport {
 public:
  // The user must be able to read the table's storage: pages hold more than a query shows.
  TableExport(Relation relation, Snapshot snapshot);

  const std::string& manifest() const { return manifest_; }
  const std::vector<archive::SegmentSource>& segments() const { return segments_; }
  void close();

 private:
  struct Reader;

  std::shared_ptr<Reader> reader_;
  std::string manifest_;
  std::vector<archive::SegmentSource> segments_;
};

// Gives a segment's pages to the function, in order.
using PageDownload =
    std::function<void(archive::SegmentKey key, const std::function<void(Bytes page)>& add_page)>;

// Fills a table that this transaction has just created.
void import_table(Relation relation, Bytes manifest, const PageDownload& download);

}  // namespace asof::pg
