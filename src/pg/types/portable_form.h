// Stored forms for values whose own bytes embed OIDs. Each is a series of numbers and cells:
//
//   number   LEB128; zigzagged first if it may be negative
//   cell     0 for NULL | 1, signed number | size + 1, bytes
//
// The file that writes a form gives its layout.
#pragma once

#include "pg/types/value_codec.h"

namespace asof::pg {

class PartWriter {
 public:
  explicit PartWriter(Arena& arena) : arena_(arena) {}

  void number(uint64_t value);
  void signed_number(int64_t value);
  void cell(Cell cell, ColumnKind kind);
  void value(const ValueCodec& codec, Datum value, bool null = false);

  Bytes bytes() const { return bytes_; }

 private:
  Arena& arena_;
  std::string bytes_;
};

class PartReader {
 public:
  PartReader(Bytes bytes, Arena& arena) : in_(bytes), arena_(arena) {}

  uint64_t number();
  int64_t signed_number();
  Cell cell(ColumnKind kind);
  NullableDatum value(const ValueCodec& codec);

  size_t remaining() const { return in_.rest().size(); }
  Arena& arena() const { return arena_; }
  // Moves a finished varlena with a long header to the arena.
  Datum keep(const void* varlena) const;

 private:
  ByteReader in_;
  Arena& arena_;
};

// write() and read() run in a memory context that is freed after them.
class PortableForm {
 public:
  virtual ~PortableForm() = default;

  virtual uint64_t signature() const = 0;
  virtual void write(Datum value, PartWriter& out) const = 0;
  // The result lives in the reader's arena.
  virtual Datum read(PartReader& in) const = 0;
};

std::unique_ptr<PortableForm> make_array_form(const TypeInfo& type, const Shape& shape);
std::unique_ptr<PortableForm> make_composite_form(const TypeInfo& type, const Shape& shape);
std::unique_ptr<PortableForm> make_range_form(const TypeInfo& type, const Shape& shape);
std::unique_ptr<PortableForm> make_multirange_form(const TypeInfo& type, const Shape& shape);
std::unique_ptr<PortableForm> make_reference_form(const TypeInfo& type);

}  // namespace asof::pg
