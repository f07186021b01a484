#include "pg/schema/options.h"

#include <charconv>

#include "pg/schema/catalog.h"
#include "pg/schema/lists.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_type_d.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace asof::pg {

Options::Options(const List* definitions) {
  for (DefElem* definition : pointers_in<DefElem>(definitions)) {
    values_.emplace(definition->defname, call([&] { return defGetString(definition); }));
  }
}

Options Options::of_table(Oid relid) {
  // Not GetForeignTable(), which fails for a table that was dropped before we could lock it.
  return Options(call([&] {
    List* definitions = NIL;
    HeapTuple row = SearchSysCache1(FOREIGNTABLEREL, ObjectIdGetDatum(relid));
    if (HeapTupleIsValid(row)) {
      bool null = false;
      const Datum array =
          SysCacheGetAttr(FOREIGNTABLEREL, row, Anum_pg_foreign_table_ftoptions, &null);
      definitions = null ? NIL : untransformRelOptions(array);
      ReleaseSysCache(row);
    }
    return definitions;
  }));
}

Options Options::of_column(Oid relid, AttrNumber attnum) {
  return Options(call([&] { return GetForeignColumnOptions(relid, attnum); }));
}

void Options::store_for_table(Oid relid) const {
  const NullableDatum array = to_array();
  call([&] {
    CacheInvalidateRelcacheByRelid(relid);
    update_catalog_field(ForeignTableRelationId, SearchSysCacheCopy1(FOREIGNTABLEREL, relid),
                         Anum_pg_foreign_table_ftoptions, array);
  });
}

void Options::store_for_column(Oid relid, AttrNumber attnum) const {
  const NullableDatum array = to_array();
  call([&] {
    update_catalog_field(AttributeRelationId, SearchSysCacheCopyAttNum(relid, attnum),
                         Anum_pg_attribute_attfdwoptions, array);
  });
}

std::string Options::get(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::string() : found->second;
}

void Options::set(std::string_view name, std::string value) {
  if (value.empty()) {
    values_.erase(std::string(name));
  } else {
    values_.insert_or_assign(std::string(name), std::move(value));
  }
}

NullableDatum Options::to_array() const {
  if (values_.empty()) {
    return {0, true};
  }
  return call([&] {
    ArrayBuildState* array = nullptr;
    for (const auto& entry : values_) {
      const char* text = psprintf("%s=%s", entry.first.c_str(), entry.second.c_str());
      array =
          accumArrayResult(array, CStringGetTextDatum(text), false, TEXTOID, CurrentMemoryContext);
    }
    return NullableDatum{makeArrayResult(array, CurrentMemoryContext), false};
  });
}

uint32_t parse_id(std::string_view text) {
  int32_t id = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, id).ptr == end && id > 0 ? id : 0;
}

void refuse_if_internal(std::string_view name) {
  if (name == option::kIndexes) {
    throw SqlError(ERRCODE_FDW_INVALID_OPTION_NAME, "option \"indexes\" is maintained by asof_fdw")
        .hint("Use asof.create_index and asof.drop_index.");
  }
  if (name == option::kStorage || name == option::kLastId || name == option::kId ||
      name == option::kShape || name == option::kFill) {
    throw SqlError(ERRCODE_FDW_INVALID_OPTION_NAME,
                   "option " + pg::quoted(name) + " is maintained by asof_fdw")
        .hint("Leave it out. Only the restore of a dump supplies it.");
  }
}

void refuse_internal_options(const Options& options) {
  for (const auto& [name, value] : options) {
    refuse_if_internal(name);
  }
}

}  // namespace asof::pg
