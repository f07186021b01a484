// Offsets, bitmaps and overlays from their SQL forms and back. Bad input is a SqlError.
#pragma once

#include <span>
#include <string_view>

#include "core/overlay/overlay.h"
#include "pg/boundary/boundary.h"
#include "pg/types/elements.h"

namespace asof::pg {

[[noreturn]] void refuse_offset(int64_t offset);

inline uint32_t checked_offset(int64_t offset) {
  if (offset < 0 || offset > UINT32_MAX) [[unlikely]] {
    refuse_offset(offset);
  }
  return offset;
}

std::vector<uint32_t> read_offsets(Datum array);
FieldSet read_field_set(Datum array);

Bitmap read_bitmap(Datum bytes);
Datum bitmap_datum(const Bitmap& bitmap);
Datum offsets_datum(const Bitmap& bitmap);

// An asof.overlay[]. Results are made of its elements, so that coverage keeps its exact bytes.
class OverlayArray {
 public:
  explicit OverlayArray(Datum array);

  std::vector<Overlay> parse() const;

  Datum element(size_t place) const { return elements_.values[place]; }
  Datum element_with_fields(size_t place, std::span<const FieldId> fields) const;
  Datum array_of(std::vector<Datum> elements) const;

 private:
  struct Attributes;

  Attributes attributes_of(size_t place) const;

  Elements elements_;
  TupleDesc columns_;
};

}  // namespace asof::pg
