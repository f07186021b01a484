// The checks that the view and the functions make as they run.
#include "pg/functions/access.h"
#include "pg/functions/arguments.h"
#include "pg/storage/horizon.h"
#include "pg/storage/table_reader.h"

extern "C" {
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

using namespace asof::pg;

ASOF_SQL_FUNCTION(asof_check_lengths) {
  const auto length_of = [&](int n) {
    return call([&] {
      const ArrayType* array = PG_GETARG_ARRAYTYPE_P(n);
      return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
    });
  };
  if (length_of(0) != length_of(1)) {
    throw SqlError(ERRCODE_ARRAY_SUBSCRIPT_ERROR, "there are " + std::to_string(length_of(0)) +
                                                      " keys but " + std::to_string(length_of(1)) +
                                                      " checkpoints")
        .hint("Pass a checkpoint for each key, as array_fill can make them.");
  }
  PG_RETURN_BOOL(true);
}

// A join finds only the rows that a prune has left, and says nothing of the others.
ASOF_SQL_FUNCTION(asof_check_horizon) {
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
    PG_RETURN_BOOL(true);
  }
  // A pinned relation asks about one checkpoint for each of its parent's rows.
  using Question = std::pair<Oid, Datum>;
  const Question question(PG_GETARG_OID(0), PG_GETARG_DATUM(1));
  auto* passed = static_cast<Question*>(fcinfo->flinfo->fn_extra);
  if (passed != nullptr && *passed == question) {
    PG_RETURN_BOOL(true);
  }
  Relation table = open_history_table(question.first, Access::kRead);
  const TableContext context(question.first);
  const TypedValue checkpoint = argument(fcinfo, 1);
  TableReader reader(table, GetActiveSnapshot());
  require_readable_at(
      reader.table(), reader.log(),
      CheckpointReader(table, reader.definition()).read(checkpoint).value_or(asof::kHighest));
  reader.close();
  close_history_table(table);
  if (passed != nullptr) {
    *passed = question;
  } else if (call([&] { return get_typbyval(checkpoint.type); })) {
    fcinfo->flinfo->fn_extra = make_in<Question>(fcinfo->flinfo->fn_mcxt, question);
  }
  PG_RETURN_BOOL(true);
}
