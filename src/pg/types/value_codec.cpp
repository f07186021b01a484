#include "pg/types/value_codec.h"

#include "pg/types/portable_form.h"

namespace asof::pg {
namespace {

// Frees what `body` pallocs. After an error the context goes with its parent.
auto in_scratch_context(auto body) {
  MemoryContext scratch = call([] {
    check_stack_depth();
    return AllocSetContextCreateInternal(CurrentMemoryContext, "asof_fdw portable value",
                                         ALLOCSET_DEFAULT_MINSIZE, ALLOCSET_DEFAULT_INITSIZE,
                                         ALLOCSET_DEFAULT_MAXSIZE);
  });
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  const auto result = body();
  MemoryContextSwitchTo(caller);
  call([&] { MemoryContextDelete(scratch); });
  return result;
}

}  // namespace

ValueCodec::ValueCodec(Oid type, const Shape& shape) {
  const TypeInfo info = describe_type(type);
  switch (info.category) {
    case TypeInfo::Category::kSelfContained:
      form_ = info.by_value ? Form::kByValue : info.length > 0 ? Form::kFixed : Form::kVarlena;
      size_ = std::max<int>(info.length, 0);
      signature_ = signature_of(info);
      return;
    case TypeInfo::Category::kEnum:
      form_ = Form::kEnum;
      labels_ = EnumCodes(info, shape);
      signature_ = hash_bytes("enum");
      return;
    case TypeInfo::Category::kReference:
      portable_ = make_reference_form(info);
      break;
    case TypeInfo::Category::kComposite:
      portable_ = make_composite_form(info, shape);
      break;
    case TypeInfo::Category::kArray:
      portable_ = make_array_form(info, shape);
      break;
    case TypeInfo::Category::kRange:
      portable_ = make_range_form(info, shape);
      break;
    case TypeInfo::Category::kMultirange:
      portable_ = make_multirange_form(info, shape);
      break;
  }
  form_ = Form::kPortable;
  signature_ = portable_->signature();
}

Cell ValueCodec::encode_portable(Datum value, Arena& arena) const {
  return in_scratch_context([&] {
    PartWriter out(arena);
    portable_->write(value, out);
    return Cell::of_bytes(arena.copy(out.bytes()));
  });
}

Datum ValueCodec::decode_portable(Cell cell, Arena& arena) const {
  return in_scratch_context([&] {
    PartReader in(cell.bytes(), arena);
    const Datum value = portable_->read(in);
    require_sound(in.remaining() == 0, "a stored value has bytes left over");
    return value;
  });
}

}  // namespace asof::pg
