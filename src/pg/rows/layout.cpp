#include "pg/rows/layout.h"

#include <unordered_map>

#include "pg/schema/backing_names.h"
#include "pg/schema/catalog.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/genam.h"
#include "access/relation.h"
#include "catalog/pg_am_d.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
}

namespace asof::pg {
namespace {

std::vector<const TableKind*> kinds;
std::unordered_map<Oid, const TableKind*> known_kinds;
std::unordered_map<Oid, std::shared_ptr<const RowLayout>> known_layouts;
// What was read from the catalogs while this moved may already be stale, and is not kept.
uint64_t invalidations = 0;

void forget(Datum /*argument*/, Oid relid) {
  ++invalidations;
  if (!OidIsValid(relid)) {
    known_kinds.clear();
    known_layouts.clear();
    return;
  }
  known_kinds.erase(relid);
  std::erase_if(known_layouts, [&](const auto& known) {
    return known.first == relid ||
           std::ranges::count(known.second->heaps, relid, &HeapLayout::heap) > 0;
  });
}

SqlError unusable(Relation table, int sqlstate, const std::string& heap, const char* problem) {
  return SqlError(sqlstate, "the storage of " + pg::quoted(RelationGetRelationName(table)) +
                                " cannot be used")
      .detail("Relation " + pg::quoted(kStorageSchema + ('.' + heap)) + " " + problem + ".")
      .table(RelationGetRelid(table));
}

// 0 unless the heap has the column with the right type.
AttrNumber find_column(Relation heap, const KindColumn& column) {
  for (int i = 0; i < RelationGetNumberOfAttributes(heap); ++i) {
    const FormData_pg_attribute& stored = *TupleDescAttr(RelationGetDescr(heap), i);
    if (strcmp(NameStr(stored.attname), column.name) == 0 && stored.atttypid == column.type) {
      return stored.attnum;
    }
  }
  return InvalidAttrNumber;
}

// Calls PostgreSQL unguarded.
bool is_index_for(Relation index, const KindIndex& wanted, const HeapLayout& layout) {
  const FormData_pg_index& form = *index->rd_index;
  bool fits = form.indisvalid && form.indimmediate && index->rd_rel->relam == BTREE_AM_OID &&
              form.indisprimary == layout.indexes.empty() &&
              form.indnkeyatts == std::ssize(wanted.columns) && form.indnatts == form.indnkeyatts;
  const int16* keys = form.indkey.values;
  for (size_t i = 0; fits && i < wanted.columns.size(); ++i) {
    fits = keys[i] == layout.attnums[wanted.columns[i]] &&
           ((index->rd_indoption[i] & INDOPTION_DESC) != 0) == (i == 0 && wanted.first_descends);
  }
  const List* predicate = RelationGetIndexPredicate(index);
  if (!wanted.only_where) {
    return fits && predicate == NIL;
  }
  return fits && list_length(predicate) == 1 && IsA(linitial(predicate), Var) &&
         linitial_node(Var, predicate)->varattno == layout.attnums[*wanted.only_where];
}

Oid find_index(Relation heap, const KindIndex& wanted, const HeapLayout& layout) {
  for (const Oid candidate : oids_in(call([&] { return RelationGetIndexList(heap); }))) {
    const bool fits = call([&] {
      Relation index = index_open(candidate, AccessShareLock);
      const bool found = is_index_for(index, wanted, layout);
      index_close(index, AccessShareLock);
      return found;
    });
    if (fits) {
      return candidate;
    }
  }
  return InvalidOid;
}

HeapLayout resolve_heap(Relation table, const std::string& name, const KindHeap& described,
                        const std::vector<KindColumn>& columns) {
  HeapLayout layout;
  layout.heap = find_in_storage_schema(name);
  Relation heap = call([&] { return try_relation_open(layout.heap, AccessShareLock); });
  if (heap == nullptr) {
    throw unusable(table, ERRCODE_UNDEFINED_TABLE, name, "does not exist")
        .hint("A dump of chosen tables or schemas must include the schema asof_storage.");
  }
  if (heap->rd_rel->relowner != table->rd_rel->relowner) {
    throw unusable(table, ERRCODE_INSUFFICIENT_PRIVILEGE, name, "has another owner")
        .hint("A table and its storage must have the same owner.");
  }
  const auto require = [&](bool fits) {
    if (!fits) {
      throw unusable(table, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, name,
                     "is not as asof_fdw made it")
          .hint("Let a restore in progress finish, or undo the change to the relation.");
    }
  };
  require(heap->rd_rel->relkind == RELKIND_RELATION && heap->rd_rel->relam == HEAP_TABLE_AM_OID &&
          RelationIsPermanent(heap));
  for (const KindColumn& column : columns) {
    const bool stored = column.presence != KindColumn::kComputed;
    layout.attnums.push_back(stored ? find_column(heap, column) : AttrNumber{InvalidAttrNumber});
    require(!stored || layout.attnums.back() != InvalidAttrNumber);
  }
  for (const KindIndex& index : described.indexes) {
    layout.indexes.push_back(find_index(heap, index, layout));
    require(OidIsValid(layout.indexes.back()));
  }
  call([&] { relation_close(heap, NoLock); });
  return layout;
}

RowLayout resolve(Relation table) {
  RowLayout layout;
  layout.options = Options::of_table(RelationGetRelid(table));
  layout.kind = &kind_named(layout.options.get(option::kKind));
  const std::string storage = layout.options.get(option::kStorage);
  if (storage.empty()) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   pg::quoted(RelationGetRelationName(table)) + " has no storage")
        .hint("Create it again, with asof_fdw's event triggers enabled.")
        .table(RelationGetRelid(table));
  }
  if (layout.options.get(option::kFormat) != kRowFormat) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED,
                   pg::quoted(RelationGetRelationName(table)) + " is stored in an unknown format")
        .hint("Install the release of asof_fdw that made the table, or a later one.");
  }
  for (const KindHeap& heap : layout.kind->description.heaps) {
    layout.heaps.push_back(
        resolve_heap(table, heap_name(storage, heap), heap,
                     layout.heaps.empty() ? row_columns_of(table, *layout.kind) : heap.columns));
  }
  return layout;
}

}  // namespace

void register_kind(const TableKind& kind) { kinds.push_back(&kind); }

const TableKind& kind_named(std::string_view name) {
  for (const TableKind* kind : kinds) {
    if (kind->description.name == name) {
      return *kind;
    }
  }
  throw SqlError(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE,
                 "invalid value " + pg::quoted(name) + " for option " + pg::quoted(option::kKind))
      .hint("Leave the option out, or use asof.create_commit_index or asof.create_object_catalog.");
}

const TableKind* kind_of(Oid relid) {
  if (const auto found = known_kinds.find(relid); found != known_kinds.end()) {
    return found->second;
  }
  if (!is_table_of_wrapper(relid)) {
    return nullptr;
  }
  const uint64_t before = invalidations;
  const Options options = Options::of_table(relid);
  const TableKind* kind =
      options.has(option::kKind) ? &kind_named(options.get(option::kKind)) : nullptr;
  if (invalidations == before) {
    known_kinds.emplace(relid, kind);
  }
  return kind;
}

std::shared_ptr<const RowLayout> layout_of(Relation table) {
  const Oid relid = RelationGetRelid(table);
  if (const auto found = known_layouts.find(relid); found != known_layouts.end()) {
    std::shared_ptr<const RowLayout> known = found->second;
    for (const HeapLayout& heap : known->heaps) {
      call([&] { LockRelationOid(heap.heap, AccessShareLock); });
    }
    if (known_layouts.contains(relid)) {
      return known;
    }
  }
  const uint64_t before = invalidations;
  auto layout = std::make_shared<const RowLayout>(resolve(table));
  if (invalidations == before) {
    known_layouts.emplace(relid, layout);
  }
  return layout;
}

std::vector<KindColumn> row_columns_of(Relation table, const TableKind& kind) {
  std::vector<KindColumn> columns = kind.description.heaps[0].columns;
  const size_t count = RelationGetNumberOfAttributes(table);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (find_column(table, columns[i]) != static_cast<AttrNumber>(i + 1)) {
      throw SqlError(ERRCODE_INVALID_TABLE_DEFINITION, pg::quoted(RelationGetRelationName(table)) +
                                                           " lacks the columns of " +
                                                           kind.description.noun)
          .hint("Column " + std::to_string(i + 1) + " must be " + pg::quoted(columns[i].name) +
                " of type " + call([&] { return format_type_be(columns[i].type); }) + ".");
    }
  }
  while (columns.size() < count) {
    const FormData_pg_attribute& added = *TupleDescAttr(RelationGetDescr(table), columns.size());
    columns.push_back({NameStr(added.attname), added.atttypid,
                       added.attisdropped ? KindColumn::kComputed : KindColumn::kOptional});
  }
  return columns;
}

std::string heap_name(const std::string& storage, const KindHeap& heap) {
  return storage + '_' + heap.suffix;
}

void watch_row_tables() { CacheRegisterRelcacheCallback(forget, 0); }

}  // namespace asof::pg
