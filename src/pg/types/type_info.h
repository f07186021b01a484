#pragma once

#include <initializer_list>

#include "pg/boundary/boundary.h"

namespace asof::pg {

// What the codecs need to know of a type. A domain is described as its base type.
struct TypeInfo {
  enum class Category {
    kSelfContained,  // its bytes mean the same in every database
    kReference,      // reg* and aclitem, which name catalog rows by OID
    kEnum,
    kComposite,
    // These three only where the value embeds an OID that a restore may change.
    kArray,
    kRange,
    kMultirange,
  };

  Oid oid = InvalidOid;
  Category category = Category::kSelfContained;
  Oid element = InvalidOid;  // an array's element, a range's subtype or a multirange's range
  int16_t length = 0;
  bool by_value = false;
  char alignment = 0;

  bool is_one_of(std::initializer_list<Oid> types) const {
    return std::ranges::find(types, oid) != types.end();
  }
};

// An enum's label or a composite's attribute.
struct TypeMember {
  std::string name;
  Oid id;    // the label's OID, or the attribute's number
  Oid type;  // of an attribute
};

TypeInfo describe_type(Oid type);

// Labels in sort order, or attributes in column order. Other types have none.
std::vector<TypeMember> members_of(const TypeInfo& type);

// Names the meaning of a self-contained type's bytes, through restores and renames.
uint64_t signature_of(const TypeInfo& type);

std::string type_name(Oid type);

}  // namespace asof::pg
