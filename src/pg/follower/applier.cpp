#include "pg/follower/applier.h"

#include "pg/follower/table_upkeep.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/xact.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "replication/logicalproto.h"
#include "utils/builtins.h"
#include "utils/resowner.h"
}

namespace asof::pg {
namespace {

constexpr std::string_view kMessagePrefix = "asof";

// It is C. Any session of the source can send a message, so a bad one must not stop the job.
// Null if the field is absent, or the bytes are not a JSON object.
char* json_field(const char* bytes, int size, int encoding, const char* name) {
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  char* volatile field = nullptr;
  BeginInternalSubTransaction(nullptr);
  MemoryContextSwitchTo(context);
  PG_TRY();
  {
    const char* json = pg_any_to_server(bytes, size, encoding);
    LOCAL_FCINFO(arguments, 2);
    InitFunctionCallInfoData(*arguments, nullptr, 2, InvalidOid, nullptr, nullptr);
    arguments->args[0] = {PointerGetDatum(json == bytes ? cstring_to_text_with_len(bytes, size)
                                                        : cstring_to_text(json)),
                          false};
    arguments->args[1] = {CStringGetTextDatum(name), false};
    const Datum value = json_object_field_text(arguments);
    field = arguments->isnull ? nullptr : TextDatumGetCString(value);
    ReleaseCurrentSubTransaction();
  }
  PG_CATCH();
  {
    if (geterrcode() == ERRCODE_QUERY_CANCELED) {
      PG_RE_THROW();
    }
    MemoryContextSwitchTo(context);
    FlushErrorState();
    RollbackAndReleaseCurrentSubTransaction();
  }
  PG_END_TRY();
  MemoryContextSwitchTo(context);
  CurrentResourceOwner = owner;
  return field;
}

bool is_own_schema(std::string_view name) { return name == "asof" || name == "asof_storage"; }

bool is_unchanged(const LogicalRepTupleData& row, size_t column) {
  return row.colstatus[column] == LOGICALREP_COLUMN_UNCHANGED;
}

const char* text_in(const LogicalRepTupleData& row, size_t column) {
  return row.colstatus[column] == LOGICALREP_COLUMN_TEXT ? row.colvalues[column].data : nullptr;
}

bool changes_key(const TableShape& shape, const LogicalRepTupleData& old,
                 const LogicalRepTupleData& row) {
  for (size_t i = 0; i < shape.columns.size(); ++i) {
    if (shape.columns[i].key && !is_unchanged(row, i) &&
        (text_in(old, i) == nullptr || text_in(row, i) == nullptr ||
         strcmp(text_in(old, i), text_in(row, i)) != 0)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Applier::begin(uint32_t xid, Lsn commit_lsn) {
  ++transactions_;
  reconciler_.begin(xid, commit_lsn);
  commit_ = {.lsn = commit_lsn, .xid = xid};
  changed_.clear();
  just_described_ = InvalidOid;
}

void Applier::apply(char kind, StringInfo message) {
  LogicalRepTupleData old{};
  LogicalRepTupleData row{};
  bool has_old = false;
  commit_.raw_bytes += message->len;
  switch (kind) {
    case LOGICAL_REP_MSG_INSERT:
    case LOGICAL_REP_MSG_UPDATE:
      if (const FollowedTable* table = table_to_change(call([&] {
            return kind == LOGICAL_REP_MSG_INSERT
                       ? logicalrep_read_insert(message, &row)
                       : logicalrep_read_update(message, &has_old, &old, &row);
          }))) {
        put(*table, has_old ? &old : nullptr, row);
      }
      return;
    case LOGICAL_REP_MSG_DELETE:
      if (const FollowedTable* table =
              table_to_change(call([&] { return logicalrep_read_delete(message, &old); }))) {
        RowWriter& writer = history_.writer(*table);
        parse(writer, table->shape, old, true, old_key_);
        writer.end_key(old_key_, history_.checkpoint());
        history_.count_operation();
      }
      return;
    case LOGICAL_REP_MSG_TRUNCATE:
      just_described_ = InvalidOid;
      for (const Oid oid : oids_in(call([&] {
             bool ignored = false;
             return logicalrep_read_truncate(message, &ignored, &ignored);
           }))) {
        if (const FollowedTable* table = table_to_change(oid)) {
          end_all_keys(history_, *table);
          reconciler_.note_truncation(*table);
        }
      }
      return;
    case LOGICAL_REP_MSG_RELATION:
      return describe(message);
    case LOGICAL_REP_MSG_MESSAGE:
      return annotate(message);
    case LOGICAL_REP_MSG_TYPE:
    case LOGICAL_REP_MSG_ORIGIN:
      return;
    default:
      throw SqlError(ERRCODE_PROTOCOL_VIOLATION,
                     "the source sent a change of unknown kind " + std::to_string(kind));
  }
}

void Applier::commit(Lsn end_lsn, TimestampTz time) {
  if (changed_.empty() && !commit_.label && !commit_.actor) {
    return;
  }
  for (const uint32_t oid : reconciler_.add_defaults(changed_)) {
    if (const auto found = described_.find(oid); found != described_.end()) {
      found->second.is_aligned = false;
    }
  }
  history_.job().record_commit(commit_.lsn, end_lsn, commit_.xid, time);
  commit_.time = time;
  reconciler_.end(std::move(commit_), changed_);
}

void Applier::describe(StringInfo message) {
  const LogicalRepRelation* relation = call([&] { return logicalrep_read_rel(message); });
  Described& described = described_[relation->remoteid];
  just_described_ = relation->remoteid;
  described.is_aligned = false;
  described.is_passed_over = is_own_schema(relation->nspname);
  described.description = {
      {}, relation->replident == REPLICA_IDENTITY_FULL, relation->nspname, relation->relname};
  for (int i = 0; i < relation->natts; ++i) {
    described.description.columns.push_back(
        {relation->attnames[i], relation->atttyps[i], bms_is_member(i, relation->attkeys)});
  }
}

// Null for a table that is not followed. One that will be gets these changes from its copy.
FollowedTable* Applier::table_to_change(uint32_t oid) {
  const Oid heap = std::exchange(just_described_, InvalidOid);
  const auto found = described_.find(oid);
  if (found == described_.end()) {
    throw SqlError(ERRCODE_PROTOCOL_VIOLATION, "the source changed a table without describing it");
  }
  Described& described = found->second;
  FollowedTable* table = history_.find(oid);
  if (table == nullptr && !std::exchange(described.is_passed_over, true)) {
    table = reconciler_.admit(oid, described.description);
  }
  if (table == nullptr) {
    return nullptr;
  }
  if (std::exchange(described.last_transaction, transactions_) != transactions_) {
    changed_.push_back(oid);
  }
  history_.begin();
  if (reconciler_.passes_over(oid) ||
      (!described.is_aligned && !reconciler_.align(*table, described.description))) {
    return nullptr;
  }
  described.is_aligned = true;
  // Before its first change, a partition is described after the table whose name it goes by.
  if (table->shape.partitioned && OidIsValid(heap) && heap != oid) {
    reconciler_.note_partition(*table, heap);
  }
  return table;
}

void Applier::parse(RowWriter& writer, const TableShape& shape, const LogicalRepTupleData& row,
                    bool key_only, Values& values) {
  texts_.resize(row.ncols);
  for (size_t i = 0; i < texts_.size(); ++i) {
    const bool wanted = !key_only || (i < shape.columns.size() && shape.columns[i].key);
    texts_[i] = wanted ? text_in(row, i) : nullptr;
  }
  writer.parse(texts_, values);
}

void Applier::put(const FollowedTable& table, const LogicalRepTupleData* old,
                  const LogicalRepTupleData& row) {
  const TableShape& shape = table.shape;
  RowWriter& writer = history_.writer(table);
  parse(writer, shape, row, false, values_);
  if (old != nullptr) {
    parse(writer, shape, *old, true, old_key_);
  }

  // The source leaves out a TOASTed value that has not changed.
  bool is_whole = std::memchr(row.colstatus, LOGICALREP_COLUMN_UNCHANGED, row.ncols) == nullptr;
  if (!is_whole) {
    previous_ = old != nullptr ? old_key_ : values_;
    is_whole = writer.find(previous_);
    for (size_t i = 0; i < values_.size(); ++i) {
      values_[i] = is_unchanged(row, i) ? previous_[i] : values_[i];
    }
  }
  if (!is_whole && !reconciler_.leave_to_copy(shape.oid)) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "the source left out an unchanged value of a row of " +
                       pg::quoted(shape.full_name()) + " that the history does not have")
        .detail("The row has come through a row filter, or was erased from the history.")
        .hint("Call asof.resync. With a row filter, REPLICA IDENTITY FULL prevents this.");
  }

  if (old != nullptr && changes_key(shape, *old, row)) {
    writer.end_key(old_key_, history_.checkpoint());
  }
  if (is_whole) {
    writer.add(values_, history_.checkpoint());
  }
  history_.count_operation();
}

void Applier::annotate(StringInfo message) {
  int size = 0;
  const char* bytes = call([&]() -> const char* {
    const bool transactional = (pq_getmsgbyte(message) & 1) != 0;
    pq_getmsgint64(message);
    if (!transactional || pq_getmsgrawstring(message) != kMessagePrefix) {
      return nullptr;
    }
    size = static_cast<int>(pq_getmsgint(message, 4));
    return pq_getmsgbytes(message, size);
  });
  if (bytes == nullptr) {
    return;
  }
  history_.begin();
  for (const auto& field : {std::pair("actor", &commit_.actor), {"label", &commit_.label}}) {
    if (const char* value =
            call([&] { return json_field(bytes, size, source_encoding_, field.first); })) {
      *field.second = value;
    }
  }
}

}  // namespace asof::pg
