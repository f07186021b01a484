#include "pg/follower/row_writer.h"

#include "core/history/floors.h"
#include "pg/follower/preflight.h"
#include "pg/functions/access.h"
#include "pg/rows/memory.h"
#include "pg/schema/catalog.h"
#include "pg/storage/row_batch.h"
#include "pg/storage/table_reader.h"
#include "pg/storage/writer.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace asof::pg {
namespace {

constexpr size_t kMaxUnseenKeys = size_t{1} << 18;

struct Parsing {
  const TableShape* table;
  size_t column;
};

// It is C.
void name_the_column(void* argument) {
  const auto* parsing = static_cast<const Parsing*>(argument);
  errcontext("column \"%s\" of table \"%s.%s\"",
             parsing->table->columns[parsing->column].name.c_str(), parsing->table->schema.c_str(),
             parsing->table->name.c_str());
}

// It is C. Reading a value runs the CHECK of each domain within it, which is code that the type's
// owner chose. InvalidOid if the owner has the job's rights anyway.
Oid role_to_read(Oid type) {
  HeapTuple row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
  if (!HeapTupleIsValid(row)) {
    elog(ERROR, "cache lookup failed for type %u", type);
  }
  const Oid owner = reinterpret_cast<const FormData_pg_type*>(GETSTRUCT(row))->typowner;
  ReleaseSysCache(row);
  return has_privs_of_role(owner, GetUserId()) ? InvalidOid : owner;
}

MemoryContext new_context(MemoryContext parent) {
  return call(
      [&] { return AllocSetContextCreate(parent, "asof follower", ALLOCSET_DEFAULT_SIZES); });
}

Relation open_for_writing(const FollowedTable& table) {
  Relation relation = call([&] { return try_relation_open(table.history, RowExclusiveLock); });
  if (relation == nullptr || !is_history_table(table.history)) {
    throw SqlError(ERRCODE_UNDEFINED_TABLE,
                   "the history of table " + pg::quoted(table.shape.full_name()) + " was dropped")
        .hint("Call asof.resync, which starts a new one.");
  }
  // The table may have been given to another role, or its OID to another table.
  close_history_table(open_history_table(table.history, Access::kOwn));
  require_trusted_owner(table.history);
  return relation;
}

}  // namespace

class RowWriter::Reader {
 public:
  explicit Reader(Relation relation)
      : snapshot_(call([] { return RegisterSnapshot(GetTransactionSnapshot()); })),
        table_(relation, snapshot_),
        batch_(table_.definition(), stored_columns(relation, table_.definition())),
        output_(table_.view(), table_.store(), batch_.projection(), batch_),
        floors_(table_.view(), table_.store(), output_) {}

  bool find(Bytes key, TupleTableSlot& row) {
    const FloorRequest newest{key, std::numeric_limits<int64_t>::max()};
    batch_.clear();
    output_.begin_batch(1);
    floors_.emit({&newest, 1}, {.with_tombstones = false, .window = {}});
    output_.end_batch({});
    if (batch_.size() > 0) {
      batch_.copy_row(0, row.tts_values, row.tts_isnull);
    }
    return batch_.size() > 0;
  }

  void close() {
    table_.close();
    call([&] { UnregisterSnapshot(snapshot_); });
  }

 private:
  static std::vector<AttrNumber> stored_columns(Relation relation, const Definition& definition) {
    std::vector<AttrNumber> columns;
    for (int place = 0; place < relation->rd_att->natts; ++place) {
      const FormData_pg_attribute& column = *TupleDescAttr(relation->rd_att, place);
      if (!column.attisdropped && column.attnum != definition.valid_column) {
        columns.push_back(column.attnum);
      }
    }
    return columns;
  }

  Snapshot snapshot_;
  TableReader table_;
  RowBatch batch_;
  Output output_;
  Floors floors_;
};

RowWriter::RowWriter(const FollowedTable& table)
    : shape_(table.shape),
      context_(new_context(TopTransactionContext)),
      writing_context_(new_context(context_)),
      relation_(open_for_writing(table)),
      table_(open_table(relation_)),
      checkpoint_place_(place_of(kCheckpointColumn)),
      deleted_place_(place_of(kDeletedColumn)) {
  const InContext context(context_);
  columns_.reserve(shape_.columns.size());
  for (const SourceColumn& source : shape_.columns) {
    Column& column = columns_.emplace_back(Column{place_of(source.name), source.key, {}, 0, 0});
    call([&] {
      Oid input = InvalidOid;
      const Oid type = attribute(columns_.size() - 1).atttypid;
      getTypeInputInfo(type, &input, &column.input_argument);
      fmgr_info(input, &column.input);
      column.role = role_to_read(type);
    });
  }
  const Definition& definition = table_->definition;
  if (definition.checkpoint_column != checkpoint_place_ + 1 ||
      definition.tombstone_column != deleted_place_ + 1 || !definition.replace_duplicates) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "the options of history table " +
                       pg::quoted(RelationGetRelationName(relation_)) + " were changed")
        .hint("Give it back its roles, and on_duplicate 'replace'.");
  }
  slot_ = call([&] { return MakeSingleTupleTableSlot(relation_->rd_att, &TTSOpsVirtual); });
  ExecStoreAllNullTuple(slot_);
}

RowWriter::~RowWriter() = default;

int RowWriter::place_of(const std::string& name) const {
  const AttrNumber number =
      call([&] { return get_attnum(RelationGetRelid(relation_), name.c_str()); });
  if (number <= 0) {
    throw SqlError(ERRCODE_UNDEFINED_COLUMN, "history table " +
                                                 pg::quoted(RelationGetRelationName(relation_)) +
                                                 " has lost its column " + pg::quoted(name))
        .hint("If it was renamed, rename it back. If it was dropped, call asof.resync.");
  }
  return number - 1;
}

void RowWriter::parse(std::span<const char* const> texts, Values& values) {
  if (texts.size() != columns_.size()) {
    throw SqlError(ERRCODE_PROTOCOL_VIOLATION, "the source sent a row of the wrong width for " +
                                                   pg::quoted(shape_.full_name()));
  }
  values.resize(texts.size());
  for (size_t first = 0, end = 0; first < texts.size(); first = end) {
    const Oid role = columns_[first].role;
    while (end < texts.size() && columns_[end].role == role) {
      ++end;
    }
    if (!OidIsValid(role)) {
      parse_columns(texts, first, end, values);
      continue;
    }
    as_user(role, [&] { parse_columns(texts, first, end, values); });
  }
}

void RowWriter::parse_columns(std::span<const char* const> texts, size_t first, size_t end,
                              Values& values) {
  call([&] {
    Parsing parsing{&shape_, first};
    ErrorContextCallback context{error_context_stack, name_the_column, &parsing};
    error_context_stack = &context;
    for (size_t& i = parsing.column; i < end; ++i) {
      // Without the modifier: the source has applied its own, and no value may be rounded here.
      values[i].isnull = texts[i] == nullptr;
      values[i].value = values[i].isnull
                            ? 0
                            : InputFunctionCall(&columns_[i].input, const_cast<char*>(texts[i]),
                                                columns_[i].input_argument, -1);
    }
    error_context_stack = context.previous;
  });
}

void RowWriter::fill_slot(const Values& values, bool key_only) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    slot_->tts_values[columns_[i].place] = values[i].value;
    slot_->tts_isnull[columns_[i].place] = values[i].isnull || (key_only && !columns_[i].key);
  }
}

const std::string& RowWriter::key_in_slot() {
  const Definition& definition = table_->definition;
  key_.clear();
  for (size_t part = 0; part < definition.key_columns.size(); ++part) {
    const int place = definition.key_columns[part] - 1;
    if (slot_->tts_isnull[place]) {
      throw SqlError(
          ERRCODE_NOT_NULL_VIOLATION,
          "the source sent a row of " + pg::quoted(shape_.full_name()) + " without its key")
          .hint("Check the table's REPLICA IDENTITY, and call asof.resync.");
    }
    definition.key.append(part, slot_->tts_values[place], key_);
  }
  return key_;
}

void RowWriter::write(const Values& values, int64_t checkpoint, bool deleted) {
  const InContext context(writing_context_);
  if (!writer_) {
    writer_ = std::make_unique<Writer>(
        relation_, Writer::Options{.command = call([] { return GetCurrentCommandId(true); }),
                                   .skip_repeats = false,
                                   .exact_validity = false});
  }
  fill_slot(values, deleted);
  slot_->tts_values[checkpoint_place_] = Int64GetDatum(checkpoint);
  slot_->tts_values[deleted_place_] = BoolGetDatum(deleted);
  slot_->tts_isnull[checkpoint_place_] = slot_->tts_isnull[deleted_place_] = false;
  writer_->prepare(slot_);
  writer_->add_prepared();
  if (reader_ && unseen_.size() < kMaxUnseenKeys) {
    unseen_.insert(hash_bytes(key_in_slot()));
  }
}

bool RowWriter::find(Values& key) {
  fill_slot(key, true);
  key_in_slot();
  if (!reader_ || unseen_.size() == kMaxUnseenKeys || unseen_.contains(hash_bytes(key_))) {
    flush();
  }
  const InContext context(writing_context_);
  const TableContext blame(table_->relid);
  if (!reader_) {
    reader_ = std::make_unique<Reader>(relation_);
  }
  const bool found = reader_->find(key_, *slot_);
  for (size_t i = 0; found && i < columns_.size(); ++i) {
    key[i] = {slot_->tts_values[columns_[i].place], slot_->tts_isnull[columns_[i].place]};
  }
  // Columns that the source no longer has are NULL in every new row.
  std::fill_n(slot_->tts_isnull, slot_->tts_tupleDescriptor->natts, true);
  return found;
}

void RowWriter::flush() {
  {
    const InContext context(writing_context_);
    if (reader_) {
      reader_->close();
    }
    if (writer_) {
      writer_->finish();
    }
  }
  reader_.reset();
  writer_.reset();
  unseen_.clear();
  call([&] {
    MemoryContextReset(writing_context_);
    CommandCounterIncrement();
  });
}

void RowWriter::close() {
  flush();
  call([&] {
    ExecDropSingleTupleTableSlot(slot_);
    relation_close(relation_, NoLock);
    MemoryContextDelete(context_);
  });
}

}  // namespace asof::pg
