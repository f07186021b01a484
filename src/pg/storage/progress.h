#pragma once

#include "core/base/poll.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// Shows long work in PostgreSQL's progress views, which asof.progress reads. It counts the rows
// that each step reads. The owner calls end(); after an error, the abort does.
class ProgressReport {
 public:
  enum class Kind { kMerge, kIndex };

  ProgressReport(Kind kind, Oid relid);

  // Adds to the total.
  void expect(int64_t rows);
  // The result hears how many of the step's `rows` are done.
  Progress begin_step(int64_t rows);
  void end_step() const { show(begun_); }
  static void end();

 private:
  void show(int64_t done) const;

  Kind kind_;
  int64_t total_ = 0;
  int64_t begun_ = 0;
};

}  // namespace asof::pg
