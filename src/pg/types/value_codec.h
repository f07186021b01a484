// A value's cell:
//
//   passed by value     integer, sign-extended
//   enum                integer: the label's code (shape.h)
//   fixed length        bytes, as they are
//   variable length     bytes, detoasted and without the header
//   embedding OIDs      bytes, in a portable form (portable_form.h)
#pragma once

#include "core/base/arena.h"
#include "core/segment/row.h"
#include "pg/boundary/boundary.h"
#include "pg/types/datum.h"
#include "pg/types/enum_codes.h"

namespace asof::pg {

class PortableForm;

// Turns one column's values into cells and back. Cells hold no OIDs, so they survive a restore.
class ValueCodec {
 public:
  ValueCodec() = default;
  ValueCodec(Oid type, const Shape& shape);

  ColumnKind kind() const {
    return form_ == Form::kByValue || form_ == Form::kEnum ? ColumnKind::kInteger
                                                           : ColumnKind::kBytes;
  }
  uint64_t signature() const { return signature_; }

  // The cell borrows from `value` or from `arena`.
  Cell encode(Datum value, Arena& arena) const {
    switch (form_) {
      case Form::kByValue:
        return Cell::of_integer(integer_of(value, size_));
      case Form::kVarlena:
        return Cell::of_bytes(payload_of(value, arena));
      case Form::kFixed:
        return Cell::of_bytes({DatumGetPointer(value), size_});
      case Form::kEnum:
        return Cell::of_integer(labels_.encode(value));
      case Form::kPortable:
        break;
    }
    return encode_portable(value, arena);
  }

  // `cell` is not NULL. The result lives in `arena`.
  [[gnu::always_inline]] Datum decode(Cell cell, Arena& arena) const {
    switch (form_) {
      case Form::kByValue:
        return static_cast<Datum>(cell.integer());
      case Form::kVarlena:
        return make_varlena(cell.bytes(), arena);
      case Form::kFixed:
        require_sound(cell.bytes().size() == size_, "a stored value has the wrong length");
        return make_fixed(cell.bytes(), arena);
      case Form::kEnum:
        return labels_.decode(cell.integer());
      case Form::kPortable:
        break;
    }
    return decode_portable(cell, arena);
  }

 private:
  enum class Form : uint8_t { kByValue, kVarlena, kFixed, kEnum, kPortable };

  Cell encode_portable(Datum value, Arena& arena) const;
  Datum decode_portable(Cell cell, Arena& arena) const;

  Form form_ = Form::kByValue;
  size_t size_ = sizeof(Datum);  // of kByValue and kFixed
  uint64_t signature_ = 0;
  EnumCodes labels_;
  std::shared_ptr<const PortableForm> portable_;
};

}  // namespace asof::pg
