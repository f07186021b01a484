#include "pg/types/type_info.h"

#include "core/base/bytes.h"

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace asof::pg {
namespace {

using Category = TypeInfo::Category;

// Only these OIDs are the same in every database and release.
bool is_built_in(Oid type) { return type < FirstGenbkiObjectId; }

bool is_reference(const TypeInfo& type) {
  return type.is_one_of({ACLITEMOID, REGCLASSOID, REGCOLLATIONOID, REGCONFIGOID, REGDICTIONARYOID,
                         REGNAMESPACEOID, REGOPEROID, REGOPERATOROID, REGPROCOID, REGPROCEDUREOID,
                         REGROLEOID, REGTYPEOID});
}

// Nothing is known of an extension's type, so it may.
bool may_hold_text(const TypeInfo& type) {
  return !is_built_in(type.oid) || call([&] { return type_is_collatable(type.oid); }) ||
         type.is_one_of(
             {JSONOID, JSONBOID, JSONPATHOID, REFCURSOROID, TSQUERYOID, TSVECTOROID, XMLOID});
}

// The C symbol of the type's input function, which no rename or restore changes.
std::string input_symbol(Oid type) {
  return call([&] {
    Oid input = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(type, &input, &parameter);
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(input));
    if (!HeapTupleIsValid(function)) {
      elog(ERROR, "cache lookup failed for function %u", input);
    }
    bool null = false;
    char* symbol =
        TextDatumGetCString(SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosrc, &null));
    ReleaseSysCache(function);
    return symbol;
  });
}

std::vector<TypeMember> labels_of(Oid type) {
  CatCList* rows = call([&] { return SearchSysCacheList1(ENUMTYPOIDNAME, type); });
  std::vector<FormData_pg_enum> labels(rows->n_members);
  for (int i = 0; i < rows->n_members; ++i) {
    labels[i] = *reinterpret_cast<Form_pg_enum>(GETSTRUCT(&rows->members[i]->tuple));
  }
  call([&] { ReleaseSysCacheList(rows); });
  std::ranges::sort(labels, {}, &FormData_pg_enum::enumsortorder);

  std::vector<TypeMember> members;
  members.reserve(labels.size());
  for (const FormData_pg_enum& label : labels) {
    members.push_back({NameStr(label.enumlabel), label.oid, InvalidOid});
  }
  return members;
}

std::vector<TypeMember> attributes_of(Oid type) {
  TupleDesc row = call([&] { return lookup_rowtype_tupdesc_copy(type, -1); });
  std::vector<TypeMember> members;
  for (int i = 0; i < row->natts; ++i) {
    const FormData_pg_attribute& attribute = *TupleDescAttr(row, i);
    if (!attribute.attisdropped) {
      members.push_back({NameStr(attribute.attname), static_cast<Oid>(i + 1), attribute.atttypid});
    }
  }
  return members;
}

}  // namespace

TypeInfo describe_type(Oid type) {
  TypeInfo info;
  call([&] {
    check_stack_depth();
    info.oid = getBaseType(type);
    get_typlenbyvalalign(info.oid, &info.length, &info.by_value, &info.alignment);
    switch (get_typtype(info.oid)) {
      case TYPTYPE_ENUM:
        info.category = Category::kEnum;
        break;
      case TYPTYPE_COMPOSITE:
        info.category = Category::kComposite;
        break;
      case TYPTYPE_RANGE:
        info.category = Category::kRange;
        info.element = get_range_subtype(info.oid);
        break;
      case TYPTYPE_MULTIRANGE:
        info.category = Category::kMultirange;
        info.element = get_multirange_range(info.oid);
        break;
      default:
        info.element = get_element_type(info.oid);
        info.category = OidIsValid(info.element) ? Category::kArray : Category::kSelfContained;
    }
  });
  if (is_reference(info)) {
    info.category = Category::kReference;
  } else if (OidIsValid(info.element) && is_built_in(info.oid) &&
             describe_type(info.element).category == Category::kSelfContained) {
    info.category = Category::kSelfContained;
  }
  return info;
}

std::vector<TypeMember> members_of(const TypeInfo& type) {
  switch (type.category) {
    case Category::kEnum:
      return labels_of(type.oid);
    case Category::kComposite:
      return attributes_of(type.oid);
    default:
      return {};
  }
}

uint64_t signature_of(const TypeInfo& type) {
  std::string identity = is_built_in(type.oid) ? std::to_string(type.oid) : input_symbol(type.oid);
  identity += (type.by_value ? " value " : " reference ") + std::to_string(type.length);
  if (may_hold_text(OidIsValid(type.element) ? describe_type(type.element) : type)) {
    identity += GetDatabaseEncodingName();
  }
  return hash_bytes(identity);
}

std::string type_name(Oid type) {
  return call([&] { return format_type_be(type); });
}

}  // namespace asof::pg
