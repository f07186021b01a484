// A key's parts:
//
//   integers, times, boolean   big-endian at the type's width, with the sign bit flipped
//   enum                       the label's code (shape.h), as a four-byte integer
//   uuid                       its 16 bytes
//   text, varchar, bytea       last: its bytes; else 00 becomes 00 FF, and 00 00 ends it
//   numeric                    see numeric_key.h
//
// A secondary index's values are the same, and may also have these, which are never decoded:
//
//   real, double precision     as an eight-byte integer that orders as the number does
//   character                  as text, without trailing spaces
#pragma once

#include <span>

#include "core/base/arena.h"
#include "pg/types/enum_codes.h"
#include "pg/types/scalar_codec.h"

namespace asof::pg {

// Turns key columns into one byte string, a part for each column. Equal keys have equal bytes.
// No encoding of a part but the last is a prefix of another, so keys order part by part.
class KeyCodec {
 public:
  static bool supports(const TypeInfo& type);
  static bool can_encode(const TypeInfo& type);  // in an index
  // Adds a column of a type that it can encode after the others.
  void add_part(const TypeInfo& type, const Shape& shape);

  size_t parts() const { return parts_.size(); }
  // Whether decode() may give another form of an equal value: numeric loses its scale.
  // Such a column is also stored as a value.
  bool is_lossy(size_t part) const { return parts_[part].form == Form::kNumeric; }

  // Whether the bytes of a part order as its type's default B-tree class does under `collation`.
  bool keeps_order(size_t part, Oid collation) const;
  // Whether append_operand() takes values of `type`, which is not a domain.
  bool takes_operand(size_t part, Oid type) const;

  // Appends a value of the column's own type.
  void append(size_t part, Datum value, std::string& key) const;
  // Appends the greatest value of the column's type that is not above `value`, if there is one.
  Fit append_operand(size_t part, Datum value, Oid type, std::string& key) const;

  // Fills one Datum for each part, living in `arena`.
  void decode(Bytes key, std::span<Datum> values, Arena& arena) const {
    if (values.size() == 1 && parts_.front().form == Form::kString) {
      values.front() = make_varlena(key, arena);
    } else {
      decode_parts(key, values, arena);
    }
  }

 private:
  enum class Form : uint8_t { kScalar, kBoolean, kEnum, kUuid, kString, kNumeric, kFloat, kPadded };

  struct Part {
    Form form;
    Oid type;
    size_t size;  // of the fixed-length forms
    ScalarCodec scalar;
    EnumCodes labels;
  };

  static std::optional<Form> form_of(const TypeInfo& type);
  bool is_last(size_t part) const { return part + 1 == parts_.size(); }
  void decode_parts(Bytes key, std::span<Datum> values, Arena& arena) const;
  void append_bytes(size_t part, Bytes bytes, std::string& key) const;

  std::vector<Part> parts_;
};

}  // namespace asof::pg
