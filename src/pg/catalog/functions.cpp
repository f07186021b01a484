// The SQL functions on object catalogs.
#include "pg/catalog/heap_store.h"
#include "pg/catalog/unsigned_numeric.h"
#include "pg/functions/result_rows.h"
#include "pg/rows/ddl.h"

extern "C" {
#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace asof::pg {
namespace {

SqlError translate(const CatalogRefusal& refusal) {
  using Reason = CatalogRefusal::Reason;
  switch (refusal.reason()) {
    case Reason::kBadFooter:
      return SqlError(ERRCODE_INVALID_PARAMETER_VALUE, refusal.what())
          .hint("A footer lists each region once, with at least one entry.");
    case Reason::kSequenceTaken:
      return SqlError(ERRCODE_UNIQUE_VIOLATION, refusal.what())
          .hint("Objects are immutable. asof.next_object_seq gives a free sequence.");
    case Reason::kOutOfOrder:
      return SqlError(ERRCODE_EXCLUSION_VIOLATION, refusal.what())
          .hint("A region's entry ids must rise strictly with the object's sequence.");
    case Reason::kBackwardRange:
      return SqlError(ERRCODE_INVALID_PARAMETER_VALUE, refusal.what())
          .hint("Give the lower id first.");
    case Reason::kExhausted:
      break;
  }
  return SqlError(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED, refusal.what())
      .hint("An entry id has room for 44 bits of sequence. Start a new catalog.");
}

// Runs `body` on the catalog that the first argument names. Writers take turns.
template <class Body>
void with_catalog(FunctionCallInfo fcinfo, AclMode needed, Body body) {
  const bool writes = needed != ACL_SELECT;
  RowTable table(PG_GETARG_OID(0), object_catalog_kind(), needed,
                 writes ? ShareRowExclusiveLock : AccessShareLock);
  HeapCatalogStore store(table);
  if (writes) {
    store.require_newest();
  }
  ObjectCatalog catalog(store, release_region_of(table));
  try {
    body(catalog, store);
  } catch (const CatalogRefusal& refusal) {
    throw translate(refusal).table(table.relid());
  }
  table.close();
}

// A write that quietly did nothing could lose an object.
void refuse_null_arguments(FunctionCallInfo fcinfo) {
  for (int i = 0; i < PG_NARGS(); ++i) {
    if (PG_ARGISNULL(i)) {
      throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                     "argument " + std::to_string(i + 1) + " is NULL")
          .hint("Every argument needs a value. An empty footer is '{}'.");
    }
  }
}

// Calls PostgreSQL unguarded. False if the entry or a field of it is NULL.
bool take_apart(Datum entry, bool null, Datum* fields) {
  for (int i = 0; i < kFooterFields && !null; ++i) {
    fields[i] = GetAttributeByNum(DatumGetHeapTupleHeader(entry), i + 1, &null);
  }
  return !null;
}

Footer footer_in(Datum array) {
  ArrayIterator entries =
      call([&] { return array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr); });
  Footer footer;
  Datum entry = 0;
  bool null = false;
  while (array_iterate(entries, &entry, &null)) {
    check_for_interrupts();
    Datum fields[kFooterFields];
    if (!call([&] { return take_apart(entry, null, fields); })) {
      throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                     "entry " + std::to_string(footer.size() + 1) + " of the footer has a NULL")
          .hint("Give all seven fields of asof.footer_entry.");
    }
    footer.push_back(footer_entry_in(fields));
  }
  return footer;
}

Datum footer_datum(const Footer& footer, Oid array_type) {
  const Oid type = call([&] { return get_element_type(array_type); });
  TupleDesc fields = call([&] { return lookup_rowtype_tupdesc_copy(type, -1); });
  ArrayBuildState* array = call([&] { return initArrayResult(type, CurrentMemoryContext, false); });
  for (const FooterEntry& entry : footer) {
    check_for_interrupts();
    Datum values[kFooterFields];
    bool nulls[kFooterFields] = {};
    set_footer_fields(entry, values);
    call([&] {
      accumArrayResult(array, HeapTupleGetDatum(heap_form_tuple(fields, values, nulls)), false,
                       type, CurrentMemoryContext);
    });
  }
  return call([&] { return makeArrayResult(array, CurrentMemoryContext); });
}

}  // namespace
}  // namespace asof::pg

using namespace asof;
using namespace asof::pg;

ASOF_SQL_FUNCTION(asof_create_object_catalog) {
  refuse_null_arguments(fcinfo);
  Options options;
  options.set(kReleaseRegionOption,
              std::to_string(unsigned_in(PG_GETARG_DATUM(1), "release_region")));
  PG_RETURN_OID(
      create_row_table(object_catalog_kind(), new_relation_name(PG_GETARG_DATUM(0)), {}, options));
}

ASOF_SQL_FUNCTION(asof_insert_object) {
  refuse_null_arguments(fcinfo);
  with_catalog(fcinfo, ACL_INSERT, [&](ObjectCatalog& catalog, HeapCatalogStore&) {
    const uint64_t seq = unsigned_in(PG_GETARG_DATUM(1), "seq");
    catalog.insert_object(seq, footer_in(PG_GETARG_DATUM(2)));
  });
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_remove_object) {
  refuse_null_arguments(fcinfo);
  std::optional<Footer> footer;
  with_catalog(fcinfo, ACL_DELETE | ACL_SELECT, [&](ObjectCatalog& catalog, HeapCatalogStore&) {
    footer = catalog.remove_object(unsigned_in(PG_GETARG_DATUM(1), "seq"));
  });
  if (!footer) {
    PG_RETURN_NULL();
  }
  return footer_datum(*footer, call([&] { return get_func_rettype(fcinfo->flinfo->fn_oid); }));
}

ASOF_SQL_FUNCTION(asof_obsolete) {
  refuse_null_arguments(fcinfo);
  with_catalog(fcinfo, ACL_UPDATE, [&](ObjectCatalog& catalog, HeapCatalogStore&) {
    const uint64_t region = unsigned_in(PG_GETARG_DATUM(1), "region");
    catalog.obsolete(region, unsigned_in(PG_GETARG_DATUM(2), "entry_id"));
  });
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_contains_object) {
  bool found = false;
  with_catalog(fcinfo, ACL_SELECT, [&](ObjectCatalog&, HeapCatalogStore& store) {
    found = store.has_object(unsigned_in(PG_GETARG_DATUM(1), "seq"));
  });
  PG_RETURN_BOOL(found);
}

ASOF_SQL_FUNCTION(asof_objects_in_order) {
  ResultRows result(fcinfo);
  const Oid footer_type = TupleDescAttr(result.columns(), 1)->atttypid;
  with_catalog(fcinfo, ACL_SELECT, [&](ObjectCatalog&, HeapCatalogStore& store) {
    store.visit_objects([&](uint64_t seq, const Footer& footer) {
      result.add({numeric_of(seq), footer_datum(footer, footer_type)});
    });
  });
  return 0;
}

ASOF_SQL_FUNCTION(asof_reclaim_boundary) {
  SequenceBound boundary = 0;
  with_catalog(fcinfo, ACL_SELECT, [&](ObjectCatalog& catalog, HeapCatalogStore&) {
    boundary = catalog.reclaim_boundary(unsigned_in(PG_GETARG_DATUM(1), "from_seq"));
  });
  return numeric_of(boundary);
}

ASOF_SQL_FUNCTION(asof_objects_for_entry_range) {
  ResultRows result(fcinfo);
  const uint64_t region = unsigned_in(PG_GETARG_DATUM(1), "region");
  const uint64_t first = unsigned_in(PG_GETARG_DATUM(2), "first");
  const uint64_t last = unsigned_in(PG_GETARG_DATUM(3), "last");
  with_catalog(fcinfo, ACL_SELECT, [&](ObjectCatalog& catalog, HeapCatalogStore&) {
    catalog.visit_entry_range(region, first, last, [&](const IndexedSegment& segment) {
      Datum values[1 + kFooterFields] = {numeric_of(segment.object_seq)};
      bool nulls[1 + kFooterFields] = {};
      set_footer_fields(segment.entry, values + 1);
      result.add(values, nulls);
    });
  });
  return 0;
}

ASOF_SQL_FUNCTION(asof_region_max_entry_id) {
  std::optional<uint64_t> largest;
  with_catalog(fcinfo, ACL_SELECT, [&](ObjectCatalog& catalog, HeapCatalogStore&) {
    largest = catalog.region_max_entry_id(unsigned_in(PG_GETARG_DATUM(1), "region"));
  });
  if (!largest) {
    PG_RETURN_NULL();
  }
  return numeric_of(*largest);
}

ASOF_SQL_FUNCTION(asof_next_object_seq) {
  uint64_t next = 0;
  with_catalog(fcinfo, ACL_SELECT, [&](ObjectCatalog& catalog, HeapCatalogStore&) {
    next = catalog.next_object_seq();
  });
  return numeric_of(next);
}
