#include "pg/types/key_codec.h"

#include <cmath>

#include "pg/types/numeric_key.h"
#include "pg/versions/types.h"

namespace asof::pg {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr char kEscapedZero = '\xFF';

bool is_text(Oid type) { return type == TEXTOID || type == VARCHAROID; }

bool sorts_bytewise(Oid collation) {
  return OidIsValid(collation) && call([&] { return collates_as_c(collation); });
}

void append_integer(int64_t value, size_t size, std::string& key) {
  const uint64_t word =
      __builtin_bswap64((static_cast<uint64_t>(value) << (64 - 8 * size)) ^ kSignBit);
  key.append(bytes_of(word).data(), size);
}

bool is_float(Oid type) { return type == FLOAT4OID || type == FLOAT8OID; }

// As PostgreSQL compares them: the zeros are equal, and every NaN is above all numbers.
void append_float(Datum value, Oid type, std::string& key) {
  const double number = type == FLOAT4OID ? DatumGetFloat4(value) : DatumGetFloat8(value);
  const auto magnitude = std::bit_cast<int64_t>(std::fabs(number));
  append_integer(std::isnan(number) ? kHighest : (number < 0 ? -magnitude : magnitude),
                 sizeof(int64_t), key);
}

int64_t take_integer(ByteReader& key, size_t size) {
  return static_cast<int64_t>(head_of(key.take(size)) ^ kSignBit) >> (64 - 8 * size);
}

void append_terminated(Bytes bytes, std::string& key) {
  for (size_t zero = bytes.find('\0'); zero != Bytes::npos; zero = bytes.find('\0')) {
    key.append(bytes.substr(0, zero + 1)).push_back(kEscapedZero);
    bytes.remove_prefix(zero + 1);
  }
  key.append(bytes).append(2, '\0');
}

Datum take_terminated(ByteReader& key, Arena& arena) {
  std::string unescaped;
  for (;;) {
    const Bytes run = key.take(key.rest().find('\0'));
    if (key.take(2)[1] != kEscapedZero) {
      return make_varlena(unescaped.empty() ? run : Bytes(unescaped.append(run)), arena);
    }
    unescaped.append(run).push_back('\0');
  }
}

}  // namespace

std::optional<KeyCodec::Form> KeyCodec::form_of(const TypeInfo& type) {
  switch (type.oid) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
      return Form::kScalar;
    case BOOLOID:
      return Form::kBoolean;
    case UUIDOID:
      return Form::kUuid;
    case BYTEAOID:
    case TEXTOID:
    case VARCHAROID:
      return Form::kString;
    case NUMERICOID:
      return Form::kNumeric;
    case FLOAT4OID:
    case FLOAT8OID:
      return Form::kFloat;
    case BPCHAROID:
      return Form::kPadded;
    default:
      return type.category == TypeInfo::Category::kEnum ? std::optional(Form::kEnum) : std::nullopt;
  }
}

bool KeyCodec::can_encode(const TypeInfo& type) { return form_of(type).has_value(); }

bool KeyCodec::supports(const TypeInfo& type) {
  return can_encode(type) && !type.is_one_of({TIMEOID, FLOAT4OID, FLOAT8OID, BPCHAROID});
}

void KeyCodec::add_part(const TypeInfo& type, const Shape& shape) {
  const Form form = form_of(type).value();
  parts_.push_back({.form = form,
                    .type = type.oid,
                    .size = static_cast<size_t>(std::max<int>(type.length, 0)),
                    .scalar = form == Form::kScalar ? ScalarCodec(type.oid) : ScalarCodec(),
                    .labels = form == Form::kEnum ? EnumCodes(type, shape) : EnumCodes()});
}

bool KeyCodec::keeps_order(size_t part, Oid collation) const {
  const Part& column = parts_[part];
  if (column.form == Form::kEnum) {
    return column.labels.in_sort_order();
  }
  return !(is_text(column.type) || column.form == Form::kPadded) || sorts_bytewise(collation);
}

bool KeyCodec::takes_operand(size_t part, Oid type) const {
  const Part& column = parts_[part];
  if (column.form == Form::kScalar) {
    return column.scalar.takes_operand(type);
  }
  if (column.form == Form::kFloat) {
    return is_float(type);
  }
  return is_text(column.type) ? is_text(type) || type == NAMEOID : type == column.type;
}

void KeyCodec::append(size_t part, Datum value, std::string& key) const {
  const Part& column = parts_[part];
  switch (column.form) {
    case Form::kScalar:
    case Form::kBoolean:
      append_integer(static_cast<int64_t>(value), column.size, key);
      break;
    case Form::kEnum:
      append_integer(column.labels.encode(value), column.size, key);
      break;
    case Form::kUuid:
      key.append(DatumGetPointer(value), column.size);
      break;
    case Form::kFloat:
      append_float(value, column.type, key);
      break;
    case Form::kString:
    case Form::kPadded:
    case Form::kNumeric: {
      Arena detoasted;  // allocates only for a toasted value
      append_bytes(part, payload_of(value, detoasted), key);
      break;
    }
  }
}

void KeyCodec::append_bytes(size_t part, Bytes bytes, std::string& key) const {
  if (parts_[part].form == Form::kPadded) {
    bytes = bytes.substr(0, bytes.find_last_not_of(' ') + 1);
  }
  if (parts_[part].form == Form::kNumeric) {
    append_numeric_key(bytes, key);
  } else if (is_last(part)) {
    key.append(bytes);
  } else {
    append_terminated(bytes, key);
  }
}

Fit KeyCodec::append_operand(size_t part, Datum value, Oid type, std::string& key) const {
  const Part& column = parts_[part];
  if (column.form == Form::kScalar) {
    const ScalarCodec::Operand operand = column.scalar.operand(value, type);
    if (operand.fit != Fit::kBelowAll) {
      append_integer(operand.floor, column.size, key);
    }
    return operand.fit;
  }
  if (column.form == Form::kFloat) {
    append_float(value, type, key);
  } else if (type == NAMEOID) {
    append_bytes(part, NameStr(*DatumGetName(value)), key);
  } else {
    append(part, value, key);
  }
  return Fit::kExact;
}

void KeyCodec::decode_parts(Bytes key, std::span<Datum> values, Arena& arena) const {
  ByteReader in(key);
  for (size_t part = 0; part < parts_.size(); ++part) {
    const Part& column = parts_[part];
    switch (column.form) {
      case Form::kScalar:
      case Form::kBoolean:
        values[part] = static_cast<Datum>(take_integer(in, column.size));
        break;
      case Form::kEnum:
        values[part] = column.labels.decode(take_integer(in, column.size));
        break;
      case Form::kUuid:
        values[part] = make_fixed(in.take(column.size), arena);
        break;
      case Form::kString:
        values[part] = is_last(part) ? make_varlena(in.take(in.rest().size()), arena)
                                     : take_terminated(in, arena);
        break;
      case Form::kNumeric:
        values[part] = make_varlena(take_numeric_key(in), arena);
        break;
      case Form::kFloat:
      case Form::kPadded:
        corrupt("a key has a part that only an index can have");
    }
  }
  require_sound(in.rest().empty(), "a stored key has bytes left over");
}

}  // namespace asof::pg
