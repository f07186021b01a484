#include <map>
#include <unordered_map>

#include "core/history/sample.h"
#include "pg/fdw/callbacks.h"
#include "pg/storage/row_batch.h"
#include "pg/storage/table_reader.h"

extern "C" {
#include "access/htup_details.h"
#include "common/pg_prng.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

// The start of a Fisher-Yates shuffle of the row numbers, which remembers only those it has moved.
std::vector<int64_t> random_rows(int64_t rows, int64_t wanted) {
  std::unordered_map<int64_t, int64_t> moved;
  const auto at = [&](int64_t place) -> int64_t& {
    return moved.try_emplace(place, place).first->second;
  };
  std::vector<int64_t> chosen;
  for (int64_t place = 0; place < std::min(rows, wanted); ++place) {
    check_for_interrupts();
    const auto drawn = pg_prng_uint64_range(&pg_global_prng_state, place, rows - 1);
    chosen.push_back(std::exchange(at(static_cast<int64_t>(drawn)), int64_t{at(place)}));
  }
  return chosen;
}

// A sample of 30,000 values of 10 MB would not fit in memory, so it stops growing at this size.
constexpr size_t kMaxSampleBytes = size_t{256} << 20;

int acquire_rows(Relation relation, int /*log_level*/, HeapTuple* sample, int wanted,
                 double* live_rows, double* dead_rows) {
  const TableContext context(RelationGetRelid(relation));
  TableReader reader(relation, GetActiveSnapshot());
  RowBatch batch(reader.definition());
  Output output(reader.view(), reader.store(), batch.projection(), batch);
  TupleTableSlot* slot =
      call([&] { return MakeSingleTupleTableSlot(RelationGetDescr(relation), &TTSOpsVirtual); });
  TupleDesc columns = slot->tts_tupleDescriptor;
  std::fill_n(slot->tts_isnull, columns->natts, true);

  std::map<int64_t, HeapTuple> sampled;
  size_t bytes = 0;
  // In random order, so that a sample cut short is still a fair one.
  for (const int64_t row : random_rows(reader.view().stored_rows(), wanted)) {
    batch.clear();
    output.begin_batch(1);
    emit_stored_row(reader.view(), reader.store(), row, output);
    if (output.end_batch({}) == 0) {
      continue;
    }
    batch.copy_row(0, slot->tts_values, slot->tts_isnull);
    HeapTuple tuple =
        call([&] { return heap_form_tuple(columns, slot->tts_values, slot->tts_isnull); });
    sampled.emplace(row, tuple);
    bytes += tuple->t_len;
    if (bytes > kMaxSampleBytes) {
      break;
    }
  }
  for (const auto& [row, tuple] : sampled) {
    *sample++ = tuple;  // in stored order, which ANALYZE measures correlation by
  }
  call([&] { ExecDropSingleTupleTableSlot(slot); });
  reader.close();
  *live_rows = std::max(reader.view().estimate_rows({}), static_cast<double>(sampled.size()));
  *dead_rows = 0;
  return static_cast<int>(sampled.size());
}

bool begin_analyze(Relation relation, AcquireSampleRowsFunc* acquire, BlockNumber* pages) {
  const TableContext context(RelationGetRelid(relation));
  const TableReader reader(relation, GetActiveSnapshot());
  const int64_t bytes = reader.view().bytes();
  *acquire = Shim<acquire_rows>::run;
  *pages = static_cast<BlockNumber>(std::min<int64_t>(bytes / BLCKSZ + 1, MaxBlockNumber));
  return true;
}

}  // namespace

void set_analyze_callbacks(FdwRoutine& routine) {
  routine.AnalyzeForeignTable = Shim<begin_analyze>::run;
}

}  // namespace asof::pg
