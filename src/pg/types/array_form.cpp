// An array: the count of dimensions, each one's length and signed lower bound, then a cell for
// each element.
#include "pg/types/portable_form.h"

extern "C" {
#include "utils/array.h"
}

namespace asof::pg {
namespace {

class ArrayForm final : public PortableForm {
 public:
  ArrayForm(const TypeInfo& type, const Shape& shape)
      : element_type_(type.element),
        element_(describe_type(type.element)),
        codec_(type.element, shape) {}

  uint64_t signature() const override { return hash_bytes("array", codec_.signature()); }

  void write(Datum value, PartWriter& out) const override {
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    ArrayType* array = call([&] {
      ArrayType* flat = DatumGetArrayTypeP(value);
      deconstruct_array(flat, ARR_ELEMTYPE(flat), element_.length, element_.by_value,
                        element_.alignment, &values, &nulls, &count);
      return flat;
    });
    out.number(ARR_NDIM(array));
    for (int i = 0; i < ARR_NDIM(array); ++i) {
      out.number(ARR_DIMS(array)[i]);
      out.signed_number(ARR_LBOUND(array)[i]);
    }
    for (int i = 0; i < count; ++i) {
      out.value(codec_, values[i], nulls[i]);
    }
  }

  Datum read(PartReader& in) const override {
    const uint64_t dimensions = in.number();
    require_sound(dimensions <= MAXDIM, "a stored array has too many dimensions");
    int lengths[MAXDIM] = {};
    int lower_bounds[MAXDIM] = {};
    size_t count = dimensions > 0 ? 1 : 0;
    for (size_t i = 0; i < dimensions; ++i) {
      const uint64_t length = in.number();
      // Every element takes at least a byte.
      require_sound(length <= MaxAllocSize && count * length <= in.remaining(),
                    "a stored array is cut short");
      count *= length;
      lengths[i] = static_cast<int>(length);
      lower_bounds[i] = static_cast<int>(in.signed_number());
    }

    std::vector<Datum> values(count);
    const auto nulls = std::make_unique<bool[]>(count);
    for (size_t i = 0; i < count; ++i) {
      const NullableDatum element = in.value(codec_);
      values[i] = element.value;
      nulls[i] = element.isnull;
    }
    return in.keep(call([&] {
      return construct_md_array(values.data(), nulls.get(), static_cast<int>(dimensions), lengths,
                                lower_bounds, element_type_, element_.length, element_.by_value,
                                element_.alignment);
    }));
  }

 private:
  Oid element_type_;  // may be a domain
  TypeInfo element_;
  ValueCodec codec_;
};

}  // namespace

std::unique_ptr<PortableForm> make_array_form(const TypeInfo& type, const Shape& shape) {
  return std::make_unique<ArrayForm>(type, shape);
}

}  // namespace asof::pg
