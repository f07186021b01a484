// asof.floor and asof.floor_many.
#include "core/history/floors.h"
#include "pg/functions/access.h"
#include "pg/functions/arguments.h"
#include "pg/functions/floor_columns.h"
#include "pg/functions/result_rows.h"
#include "pg/storage/horizon.h"
#include "pg/storage/row_batch.h"
#include "pg/storage/table_reader.h"
#include "pg/types/elements.h"

extern "C" {
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
}

namespace asof::pg {
namespace {

constexpr size_t kBatchSize = 128;

Relation open_table_argument(FunctionCallInfo fcinfo) {
  const Oid type = argument(fcinfo, 0).type;
  const Oid relid = call([&] { return get_typ_typrelid(type); });
  if (!OidIsValid(relid)) {
    throw SqlError(ERRCODE_WRONG_OBJECT_TYPE, std::string("type ") + call([&] {
                                                return format_type_be(type);
                                              }) + " is not the row type of a history table")
        .hint("The first argument names the table, as in NULL::my_table.");
  }
  return open_history_table(relid, Access::kRead);
}

bool is_array(Oid type) {
  return call([&] { return OidIsValid(get_base_element_type(type)); });
}

RowBatch batch_for(const Definition& definition, FunctionCallInfo fcinfo) {
  const std::optional<std::span<const AttrNumber>> columns = wanted_floor_columns(fcinfo);
  return columns ? RowBatch(definition, *columns) : RowBatch(definition);
}

// Answers requests in batches, as the function's result.
class FloorCall {
 public:
  explicit FloorCall(FunctionCallInfo fcinfo)
      : relation_(open_table_argument(fcinfo)),
        context_(RelationGetRelid(relation_)),
        reader_(relation_, GetActiveSnapshot()),
        keys_(relation_, reader_.definition()),
        checkpoints_(relation_, reader_.definition()),
        result_(fcinfo),
        batch_(batch_for(reader_.definition(), fcinfo)),
        output_(reader_.view(), reader_.store(), batch_.projection(), batch_),
        floors_(reader_.view(), reader_.store(), output_),
        slot_(call([&] { return MakeSingleTupleTableSlot(result_.columns(), &TTSOpsVirtual); })) {
    if (result_.columns()->natts != relation_->rd_att->natts) {
      throw SqlError(ERRCODE_DATATYPE_MISMATCH, "the table's row type has changed")
          .hint("Prepare the statement again.");
    }
    std::fill_n(slot_->tts_isnull, result_.columns()->natts, true);
  }

  KeyReader& keys() { return keys_; }
  const CheckpointReader& checkpoints() const { return checkpoints_; }

  std::optional<int64_t> read_checkpoint(TypedValue argument) {
    const std::optional<int64_t> checkpoint = checkpoints_.read(argument);
    require_readable_at(reader_.table(), reader_.log(), checkpoint.value_or(kHighest));
    return checkpoint;
  }

  void request(TypedValue key, std::optional<int64_t> checkpoint) {
    if (keys_.read(key, key_) && checkpoint) {
      requests_.push_back({key_bytes_.copy(key_), *checkpoint});
    }
    if (requests_.size() == kBatchSize) {
      answer();
    }
  }

  void finish() {
    answer();
    reader_.close();
    call([&] { ExecDropSingleTupleTableSlot(slot_); });
    close_history_table(relation_);
  }

 private:
  void answer() {
    for (std::span<const FloorRequest> rest = requests_; !rest.empty();) {
      batch_.clear();
      output_.begin_batch(kBatchSize);
      rest = rest.subspan(floors_.emit(rest, {.with_tombstones = true, .window = {}}));
      output_.end_batch({});
      for (size_t row = 0; row < batch_.size(); ++row) {
        batch_.copy_row(row, slot_->tts_values, slot_->tts_isnull);
        result_.add(slot_->tts_values, slot_->tts_isnull);
      }
    }
    requests_.clear();
    key_bytes_.reset();
  }

  Relation relation_;
  TableContext context_;
  TableReader reader_;
  KeyReader keys_;
  CheckpointReader checkpoints_;
  ResultRows result_;
  RowBatch batch_;
  Output output_;
  Floors floors_;
  TupleTableSlot* slot_;
  std::string key_;
  Arena key_bytes_;
  std::vector<FloorRequest> requests_;
};

Elements key_elements(TypedValue keys, KeyReader& reader) {
  if (const char* literal = literal_of(keys)) {
    return Elements(reader.parse_array(literal));
  }
  if (!is_array(keys.type)) {
    throw SqlError(ERRCODE_DATATYPE_MISMATCH, "the keys must be an array")
        .hint("For one key, use asof.floor.");
  }
  return Elements(keys.value);
}

// Empty for a single checkpoint.
std::optional<Elements> checkpoint_elements(TypedValue checkpoints,
                                            const CheckpointReader& reader) {
  if (const char* literal = literal_of(checkpoints)) {
    const char first = literal[strspn(literal, " \t\n\r")];
    return first == '{' || first == '[' ? std::optional(Elements(reader.parse_array(literal)))
                                        : std::nullopt;
  }
  return is_array(checkpoints.type) ? std::optional(Elements(checkpoints.value)) : std::nullopt;
}

void request_many(FloorCall& floors, TypedValue key_array, TypedValue checkpoint) {
  const Elements keys = key_elements(key_array, floors.keys());
  const std::optional<Elements> each = checkpoint_elements(checkpoint, floors.checkpoints());
  if (each && each->count != keys.count) {
    throw SqlError(ERRCODE_ARRAY_SUBSCRIPT_ERROR, "there are " + std::to_string(keys.count) +
                                                      " keys but " + std::to_string(each->count) +
                                                      " checkpoints")
        .hint("Pass one checkpoint, or an array with one for each key.");
  }
  const std::optional<int64_t> shared = each ? std::nullopt : floors.read_checkpoint(checkpoint);
  for (int i = 0; i < keys.count; ++i) {
    check_for_interrupts();
    floors.request(
        {keys.values[i], keys.type, keys.nulls[i]},
        each ? floors.read_checkpoint({each->values[i], each->type, each->nulls[i]}) : shared);
  }
}

}  // namespace
}  // namespace asof::pg

ASOF_SQL_FUNCTION(asof_floor) {
  using asof::pg::argument;
  asof::pg::FloorCall floors(fcinfo);
  floors.request(argument(fcinfo, 1), floors.read_checkpoint(argument(fcinfo, 2)));
  floors.finish();
  return 0;
}

ASOF_SQL_FUNCTION(asof_floor_many) {
  using asof::pg::argument;
  asof::pg::FloorCall floors(fcinfo);
  if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2)) {
    asof::pg::request_many(floors, argument(fcinfo, 1), argument(fcinfo, 2));
  }
  floors.finish();
  return 0;
}
