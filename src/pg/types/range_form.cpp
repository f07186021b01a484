// A range: PostgreSQL's flag byte as a number, then a cell for each bound that it has.
// A multirange: its ranges, one after another.
#include "pg/types/portable_form.h"
#include "pg/versions/types.h"

extern "C" {
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
}

namespace asof::pg {
namespace {

class RangeForm final : public PortableForm {
 public:
  RangeForm(const TypeInfo& type, const Shape& shape)
      : type_(type.oid), codec_(type.element, shape) {}

  uint64_t signature() const override { return hash_bytes("range", codec_.signature()); }

  void write(Datum value, PartWriter& out) const override {
    RangeBound lower{};
    RangeBound upper{};
    const uint8_t flags = call([&] {
      const RangeType* range = DatumGetRangeTypeP(value);
      bool empty = false;
      range_deserialize(cache_entry(), range, &lower, &upper, &empty);
      return range_get_flags(range);
    });
    out.number(flags);
    if (RANGE_HAS_LBOUND(flags)) {
      out.value(codec_, lower.val);
    }
    if (RANGE_HAS_UBOUND(flags)) {
      out.value(codec_, upper.val);
    }
  }

  Datum read(PartReader& in) const override {
    const uint64_t flags = in.number();
    RangeBound lower = read_bound(in, RANGE_HAS_LBOUND(flags), (flags & RANGE_LB_INC) != 0);
    RangeBound upper = read_bound(in, RANGE_HAS_UBOUND(flags), (flags & RANGE_UB_INC) != 0);
    lower.lower = true;
    const bool empty = (flags & RANGE_EMPTY) != 0;
    return in.keep(call([&] { return range_of_bounds(cache_entry(), &lower, &upper, empty); }));
  }

  // Calls PostgreSQL unguarded.
  TypeCacheEntry* cache_entry() const { return lookup_type_cache(type_, TYPECACHE_RANGE_INFO); }

 private:
  RangeBound read_bound(PartReader& in, bool finite, bool inclusive) const {
    const NullableDatum bound = finite ? in.value(codec_) : NullableDatum{};
    require_sound(!bound.isnull, "a stored range has a NULL bound");
    return {.val = bound.value, .infinite = !finite, .inclusive = inclusive, .lower = false};
  }

  Oid type_;
  ValueCodec codec_;
};

class MultirangeForm final : public PortableForm {
 public:
  MultirangeForm(const TypeInfo& type, const Shape& shape)
      : type_(type.oid), range_(describe_type(type.element), shape) {}

  uint64_t signature() const override { return hash_bytes("multirange", range_.signature()); }

  void write(Datum value, PartWriter& out) const override {
    int32 count = 0;
    RangeType** ranges = nullptr;
    call([&] {
      multirange_deserialize(range_.cache_entry(), DatumGetMultirangeTypeP(value), &count, &ranges);
    });
    for (int32 i = 0; i < count; ++i) {
      range_.write(PointerGetDatum(ranges[i]), out);
    }
  }

  Datum read(PartReader& in) const override {
    std::vector<RangeType*> ranges;
    while (in.remaining() > 0) {
      ranges.push_back(reinterpret_cast<RangeType*>(DatumGetPointer(range_.read(in))));
    }
    return in.keep(call([&] {
      return make_multirange(type_, range_.cache_entry(), static_cast<int32>(ranges.size()),
                             ranges.data());
    }));
  }

 private:
  Oid type_;
  RangeForm range_;
};

}  // namespace

std::unique_ptr<PortableForm> make_range_form(const TypeInfo& type, const Shape& shape) {
  return std::make_unique<RangeForm>(type, shape);
}

std::unique_ptr<PortableForm> make_multirange_form(const TypeInfo& type, const Shape& shape) {
  return std::make_unique<MultirangeForm>(type, shape);
}

}  // namespace asof::pg
