#include "pg/types/portable_form.h"

namespace asof::pg {
namespace {

constexpr uint8_t kMoreFollows = 0x80;

}  // namespace

void PartWriter::number(uint64_t value) {
  for (; value >= kMoreFollows; value >>= 7) {
    bytes_ += static_cast<char>(value | kMoreFollows);
  }
  bytes_ += static_cast<char>(value);
}

void PartWriter::signed_number(int64_t value) {
  number((static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}

void PartWriter::cell(Cell cell, ColumnKind kind) {
  if (cell.is_null()) {
    number(0);
  } else if (kind == ColumnKind::kInteger) {
    number(1);
    signed_number(cell.integer());
  } else {
    number(cell.bytes().size() + 1);
    bytes_ += cell.bytes();
  }
}

void PartWriter::value(const ValueCodec& codec, Datum value, bool null) {
  cell(null ? Cell() : codec.encode(value, arena_), codec.kind());
}

uint64_t PartReader::number() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t byte = in_.read<uint8_t>();
    value |= (byte & (kMoreFollows - 1)) << shift;
    if (byte < kMoreFollows) {
      return value;
    }
  }
  corrupt("a stored number is too long");
}

int64_t PartReader::signed_number() {
  const uint64_t zigzag = number();
  return static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
}

Cell PartReader::cell(ColumnKind kind) {
  const uint64_t tag = number();
  if (tag == 0) {
    return {};
  }
  return kind == ColumnKind::kInteger ? Cell::of_integer(signed_number())
                                      : Cell::of_bytes(in_.take(tag - 1));
}

NullableDatum PartReader::value(const ValueCodec& codec) {
  const Cell stored = cell(codec.kind());
  return {stored.is_null() ? Datum{0} : codec.decode(stored, arena_), stored.is_null()};
}

Datum PartReader::keep(const void* varlena) const {
  return make_fixed({static_cast<const char*>(varlena), VARSIZE(varlena)}, arena_);
}

}  // namespace asof::pg
