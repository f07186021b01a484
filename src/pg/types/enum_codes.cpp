#include "pg/types/enum_codes.h"

namespace asof::pg {

EnumCodes::EnumCodes(const TypeInfo& type, const Shape& shape)
    : type_(type.oid), labels_(shape.code_count(), InvalidOid) {
  for (const TypeMember& label : members_of(type)) {
    if (const std::optional<uint32_t> code = shape.code_of(label.name)) {
      codes_.push_back({label.id, *code});
      labels_[*code] = label.id;
    }
  }
  in_sort_order_ = std::ranges::is_sorted(codes_, {}, &Entry::code);
  std::ranges::sort(codes_, {}, &Entry::label);
}

}  // namespace asof::pg
