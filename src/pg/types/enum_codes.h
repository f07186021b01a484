#pragma once

#include "core/base/error.h"
#include "pg/types/shape.h"

namespace asof::pg {

// Maps an enum's labels to the codes that a column's shape gives them, and back.
class EnumCodes {
 public:
  EnumCodes() = default;
  EnumCodes(const TypeInfo& type, const Shape& shape);

  // Whether codes rise as the labels sort. ADD VALUE anywhere but at the end ends that.
  bool in_sort_order() const { return in_sort_order_; }

  int64_t encode(Datum label) const {
    const auto found = std::ranges::lower_bound(codes_, DatumGetObjectId(label), {}, &Entry::label);
    if (found == codes_.end() || found->label != DatumGetObjectId(label)) [[unlikely]] {
      throw shape_out_of_date(type_);
    }
    return found->code;
  }

  Datum decode(int64_t code) const {
    require_sound(static_cast<uint64_t>(code) < labels_.size() && OidIsValid(labels_[code]),
                  "a stored enum value has no label");
    return ObjectIdGetDatum(labels_[code]);
  }

 private:
  struct Entry {
    Oid label;
    uint32_t code;
  };

  Oid type_ = InvalidOid;
  std::vector<Entry> codes_;  // sorted by label
  std::vector<Oid> labels_;   // indexed by code
  bool in_sort_order_ = true;
};

}  // namespace asof::pg
