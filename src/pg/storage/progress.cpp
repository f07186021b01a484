#include "pg/storage/progress.h"

#include <array>

extern "C" {
#include "commands/progress.h"
#include "utils/backend_progress.h"
}

namespace asof::pg {

ProgressReport::ProgressReport(Kind kind, Oid relid) : kind_(kind) {
  if (kind == Kind::kIndex) {
    pgstat_progress_start_command(PROGRESS_COMMAND_CREATE_INDEX, relid);
    pgstat_progress_update_param(PROGRESS_CREATEIDX_COMMAND,
                                 PROGRESS_CREATEIDX_COMMAND_CREATE_CONCURRENTLY);
  } else {
    pgstat_progress_start_command(PROGRESS_COMMAND_CLUSTER, relid);
    pgstat_progress_update_param(PROGRESS_CLUSTER_COMMAND, PROGRESS_CLUSTER_COMMAND_CLUSTER);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);
  }
}

// The view for CLUSTER has no total of rows, so they stand in for its blocks.
void ProgressReport::show(int64_t done) const {
  const std::array<int, 2> fields =
      kind_ == Kind::kIndex
          ? std::array{PROGRESS_CREATEIDX_TUPLES_DONE, PROGRESS_CREATEIDX_TUPLES_TOTAL}
          : std::array{PROGRESS_CLUSTER_HEAP_BLKS_SCANNED, PROGRESS_CLUSTER_TOTAL_HEAP_BLKS};
  const std::array<int64, 2> values{done, std::max(total_, begun_)};
  pgstat_progress_update_multi_param(fields.size(), fields.data(), values.data());
}

void ProgressReport::expect(int64_t rows) {
  total_ = std::max(total_, begun_) + rows;
  show(begun_);
}

Progress ProgressReport::begin_step(int64_t rows) {
  const int64_t before = std::exchange(begun_, begun_ + rows);
  show(before);
  return [this, before](int64_t done) { show(before + done); };
}

void ProgressReport::end() { pgstat_progress_end_command(); }

}  // namespace asof::pg
