#include "pg/commits/commit_index.h"

#include <map>

#include "core/commits/record.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_type_d.h"
#include "common/pg_prng.h"
#include "utils/array.h"
#include "utils/builtins.h"
}

namespace asof::pg {
namespace {

using namespace commits;

KindDescription describe() {
  constexpr auto kRequired = KindColumn::kRequired;
  // Level 0 takes most commits. At the end of the index they are quicker to add, and fill its
  // pages.
  const KindIndex by_level{.columns = {kLevel, kCommittedAt, kCheckpoint, kId},
                           .first_descends = true};
  const KindHeap rows{"rows",
                      {{"id", BYTEAOID, kRequired},
                       {"parents", BYTEAARRAYOID, kRequired},
                       {"committed_at", TIMESTAMPTZOID, kRequired},
                       {"checkpoint", INT8OID},
                       {"level", INT4OID, kRequired, "0"},
                       {"operations", INT8OID, kRequired, "0"},
                       {"raw_bytes", INT8OID, kRequired, "0"},
                       {"stored_bytes", INT8OID, kRequired, "0"},
                       {"label", TEXTOID},
                       {"actor", TEXTOID}},
                      {{{kId}}, {{kCommittedAt, kCheckpoint, kId}}, by_level}};
  const KindHeap stamps{"stamps", {{"stamp", INT8OID, kRequired}}, {{{0}}}};
  return {.name = "commit_index",
          .noun = "a commit index",
          .heaps = {rows, stamps},
          .commands = {CMD_INSERT, CMD_UPDATE, CMD_DELETE},
          .hint = ""};
}

void check_id_size(Bytes id) {
  if (id.size() > kMaxCommitIdSize) {
    throw SqlError(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                   "a commit id of " + std::to_string(id.size()) + " bytes is too long")
        .hint("Use at most " + std::to_string(kMaxCommitIdSize) + " bytes, such as a hash.");
  }
}

std::vector<Bytes> checked_parents(const TableRow& row) {
  std::vector<Bytes> parents;
  read_parents(row[kParents], parents);
  check_id_size(id_in(row[kId]));
  std::ranges::for_each(parents, check_id_size);
  return parents;
}

void require_same_parents(const RowTable& index, const TableRow& known,
                          const std::vector<Bytes>& parents) {
  if (checked_parents(known) != parents) {
    throw SqlError(ERRCODE_UNIQUE_VIOLATION, "commit " + id_text(id_in(known[kId])) +
                                                 " is already recorded in " + index.quoted_name() +
                                                 " with other parents")
        .hint("Give the commit an id of its own, or DELETE the recorded one first.")
        .table(index.relid());
  }
}

class CommitIndexKind final : public TableKind {
 public:
  CommitIndexKind() : TableKind(describe()) {}

  bool insert(RowTable& index, TableRow row, bool on_conflict_do_nothing) const override {
    const std::vector<Bytes> parents = checked_parents(row);
    const std::optional<StoredRow> known = index.rows().insert_or_lock(row, index.snapshot());
    if (!known) {
      return true;
    }
    require_same_parents(index, *known, parents);
    if (on_conflict_do_nothing) {
      return false;
    }
    row.set(kStoredBytes, Int64GetDatum(stored_bytes_after(DatumGetInt64((*known)[kStoredBytes]),
                                                           DatumGetInt64(row[kStoredBytes]))));
    index.rows().update(known->place, row);
    return true;
  }

  void before_update(RowTable& index, const TableRow& old, TableRow updated) const override {
    if (id_in(old[kId]) != id_in(updated[kId]) ||
        checked_parents(old) != checked_parents(updated)) {
      throw SqlError(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION,
                     "cannot change the id or the parents of a commit in " + index.quoted_name())
          .hint("DELETE the commit, and record it again.")
          .table(index.relid());
    }
  }

  // Overlapping transactions each leave a stamp, rather than wait for one another.
  void note_removal(RowTable& index) const override {
    RowHeap& stamps = index.heap(kStampHeap);
    const FullTransactionId transaction = call([] { return GetTopFullTransactionId(); });
    if (std::exchange(stamping_, transaction).value != transaction.value) {
      own_stamps_.clear();
    }
    const auto remove = [&](const StoredRow& old) {
      stamps.remove_unless_taken(old.place, index.snapshot());
      return true;
    };
    // Another scan would pass every stamp that this transaction has replaced.
    const auto [own, is_first] = own_stamps_.try_emplace(index.relid());
    if (is_first) {
      stamps.scan(kNoIndex, {}, ForwardScanDirection, index.snapshot(), remove);
    } else if (const auto old = stamps.find(Int64GetDatum(own->second), index.snapshot())) {
      remove(*old);
    }
    own->second = pg_prng_int64(&pg_global_prng_state);
    TableRow stamp = stamps.new_row();
    stamp.set(0, Int64GetDatum(own->second));
    stamps.insert(stamp);
  }

 private:
  // The last stamp that the transaction `stamping_` gave each index. It may have been rolled back.
  mutable FullTransactionId stamping_{};
  mutable std::map<Oid, int64_t> own_stamps_;
};

}  // namespace

const TableKind& commit_index_kind() {
  static const CommitIndexKind kind;
  return kind;
}

TableRow new_commit(RowTable& index) {
  TableRow row = index.rows().new_row();
  row.set(kLevel, Int32GetDatum(0));
  for (const Column column : {kOperations, kRawBytes, kStoredBytes}) {
    row.set(column, Int64GetDatum(0));
  }
  return row;
}

void record_new_commits(RowTable& index, std::span<const TableRow> rows) {
  std::ranges::for_each(rows, checked_parents);
  index.rows().insert(rows);
}

Bytes id_in(Datum id) {
  const auto* value = reinterpret_cast<const bytea*>(DatumGetPointer(id));
  if (VARATT_IS_COMPRESSED(value) || VARATT_IS_EXTERNAL(value)) {
    value = call([&] { return DatumGetByteaPP(id); });
  }
  return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

void read_parents(Datum array, std::vector<Bytes>& parents) {
  ArrayType* list = call([&] { return DatumGetArrayTypeP(array); });
  if (ARR_NDIM(list) > 1) {
    throw SqlError(ERRCODE_ARRAY_SUBSCRIPT_ERROR, "a commit's parents have more than one dimension")
        .hint("Give a plain list of ids, first parent first.");
  }
  if (array_contains_nulls(list)) {
    throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED, "a commit's parent is NULL")
        .hint("A root has the parents '{}'.");
  }
  parents.clear();
  const char* element = ARR_DATA_PTR(list);
  for (int left = ARR_NDIM(list) == 0 ? 0 : ARR_DIMS(list)[0]; left > 0; --left) {
    parents.emplace_back(VARDATA_ANY(element), VARSIZE_ANY_EXHDR(element));
    element += INTALIGN(VARSIZE_ANY(element));
  }
}

Datum id_datum(Bytes id) {
  return call([&] {
    return PointerGetDatum(cstring_to_text_with_len(id.data(), static_cast<int>(id.size())));
  });
}

std::string id_text(Bytes id) {
  std::string digits(2 * id.size(), '\0');
  hex_encode(id.data(), id.size(), digits.data());
  return "\\x" + digits;
}

}  // namespace asof::pg
