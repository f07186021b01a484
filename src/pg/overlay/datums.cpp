#include "pg/overlay/datums.h"

#include <array>
#include <unordered_map>

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_type_d.h"
#include "funcapi.h"
#include "utils/typcache.h"
}

namespace asof::pg {
namespace {

enum Attribute : uint8_t { kCommittedVersion, kFields, kCoverage, kAttributeCount };
constexpr std::array<const char*, kAttributeCount> kAttributeNames{"committed_version", "fields",
                                                                   "coverage"};
constexpr std::array<Oid, kAttributeCount> kAttributeTypes{INT8OID, INT4ARRAYOID, BYTEAARRAYOID};

std::string overlay_name(size_t place) { return "overlay " + std::to_string(place + 1); }

std::string finding(const Error& error) { return std::string("Found that ") + error.what() + "."; }

ArrayType* array_without_nulls(Datum datum, const std::string& name) {
  ArrayType* array = call([&] { return DatumGetArrayTypeP(datum); });
  if (array_contains_nulls(array)) {
    throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED, name + " must not contain NULL")
        .hint("Leave the NULL elements out, as array_remove(array, NULL) does.");
  }
  return array;
}

// For an array in which an element's place has a meaning.
ArrayType* checked_list(Datum datum, const std::string& name) {
  ArrayType* array = array_without_nulls(datum, name);
  if (ARR_NDIM(array) > 1) {
    throw SqlError(ERRCODE_ARRAY_SUBSCRIPT_ERROR,
                   name + " must have one dimension, not " + std::to_string(ARR_NDIM(array)))
        .hint("Flatten the array, as ARRAY(SELECT unnest(array)) does.");
  }
  return array;
}

template <class Integer>
std::span<Integer> integers_in(ArrayType* array) {
  const size_t count = call([&] { return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)); });
  return {reinterpret_cast<Integer*>(ARR_DATA_PTR(array)), count};
}

// To be filled in place: construct_array() would need a second copy, as Datums.
template <class Integer>
ArrayType* new_integer_array(Oid type, size_t count) {
  if (count == 0) {
    return call([&] { return construct_empty_array(type); });
  }
  const size_t size = ARR_OVERHEAD_NONULLS(1) + count * sizeof(Integer);
  auto* array = static_cast<ArrayType*>(call([&] { return palloc(size); }));
  std::memset(array, 0, ARR_OVERHEAD_NONULLS(1));
  SET_VARSIZE(array, size);
  ARR_NDIM(array) = 1;
  ARR_ELEMTYPE(array) = type;
  ARR_DIMS(array)[0] = static_cast<int>(count);
  ARR_LBOUND(array)[0] = 1;
  return array;
}

Bytes contents_of(Datum datum) {
  const bytea* bytes = call([&] { return DatumGetByteaPP(datum); });
  return {VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)};
}

// To the core unsound bytes are damaged storage; here they are the caller's mistake.
Bitmap parse_bitmap(Bytes bytes, const std::string& name) {
  try {
    return Bitmap::parse(bytes, check_for_interrupts);
  } catch (const Error& error) {
    throw SqlError(ERRCODE_INVALID_BINARY_REPRESENTATION, name + " is malformed")
        .detail(finding(error))
        .hint("Pass one whole bitmap in the portable 32-bit Roaring format, as asof.bitmap makes.");
  }
}

using ParsedBitmaps = std::unordered_map<Bytes, Bitmap>;

std::vector<Bitmap> read_coverage(Datum array, const std::string& overlay, ParsedBitmaps& parsed) {
  const Elements elements(PointerGetDatum(checked_list(array, "the coverage of " + overlay)));
  std::vector<Bitmap> coverage;
  for (int i = 0; i < elements.count; ++i) {
    check_for_interrupts();
    const Bytes bytes = contents_of(elements.values[i]);
    auto found = parsed.find(bytes);
    if (found == parsed.end()) {
      const std::string name = "bitmap " + std::to_string(i + 1) + " of " + overlay;
      found = parsed.emplace(bytes, parse_bitmap(bytes, name)).first;
    }
    coverage.push_back(found->second);
  }
  return coverage;
}

// ALTER TYPE can change it, and attributes must never be read as another type.
TupleDesc overlay_columns(Oid type) {
  TupleDesc columns = call([&] { return lookup_rowtype_tupdesc_copy(type, -1); });
  bool as_installed = columns->natts == kAttributeCount;
  for (int i = 0; as_installed && i < kAttributeCount; ++i) {
    as_installed = TupleDescAttr(columns, i)->atttypid == kAttributeTypes[i];
  }
  if (!as_installed) {
    throw SqlError(ERRCODE_DATATYPE_MISMATCH, "type asof.overlay has been altered")
        .hint("It must be (committed_version bigint, fields integer[], coverage bytea[]).");
  }
  return columns;
}

}  // namespace

void refuse_offset(int64_t offset) {
  throw SqlError(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
                 "row offset " + std::to_string(offset) + " is out of range")
      .hint("Offsets are from 0 to 4294967295.");
}

std::vector<uint32_t> read_offsets(Datum array) {
  const std::span given = integers_in<int64_t>(array_without_nulls(array, "the offsets"));
  std::vector<uint32_t> offsets;
  offsets.reserve(given.size());
  for (const int64_t offset : given) {
    check_for_interrupts();
    offsets.push_back(checked_offset(offset));
  }
  return offsets;
}

FieldSet read_field_set(Datum array) {
  return FieldSet(integers_in<FieldId>(array_without_nulls(array, "the fields")),
                  check_for_interrupts);
}

Bitmap read_bitmap(Datum bytes) { return parse_bitmap(contents_of(bytes), "the bitmap"); }

Datum bitmap_datum(const Bitmap& bitmap) {
  const std::string bytes = bitmap.serialize();
  auto* result = static_cast<bytea*>(call([&] { return palloc(VARHDRSZ + bytes.size()); }));
  SET_VARSIZE(result, VARHDRSZ + bytes.size());
  bytes.copy(VARDATA(result), bytes.size());
  return PointerGetDatum(result);
}

Datum offsets_datum(const Bitmap& bitmap) {
  constexpr size_t kMaxCount = (MaxAllocSize - ARR_OVERHEAD_NONULLS(1)) / sizeof(int64_t);
  if (bitmap.count() > kMaxCount) {
    throw SqlError(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                   "the bitmap has " + std::to_string(bitmap.count()) +
                       " offsets, but an array holds at most " + std::to_string(kMaxCount))
        .hint("Test the offsets that you need with asof.overlay_rank.");
  }
  ArrayType* array = new_integer_array<int64_t>(INT8OID, bitmap.count());
  auto next = integers_in<int64_t>(array).begin();
  bitmap.for_each_batch([&](std::span<const uint32_t> offsets) {
    check_for_interrupts();
    next = std::copy(offsets.begin(), offsets.end(), next);
  });
  return PointerGetDatum(array);
}

struct OverlayArray::Attributes {
  std::array<Datum, kAttributeCount> values;
  std::array<bool, kAttributeCount> nulls;
};

OverlayArray::OverlayArray(Datum array)
    : elements_(PointerGetDatum(checked_list(array, "the overlays"))),
      columns_(overlay_columns(elements_.type)) {}

OverlayArray::Attributes OverlayArray::attributes_of(size_t place) const {
  Attributes attributes{};
  call([&] {
    HeapTupleData tuple{};
    tuple.t_data = DatumGetHeapTupleHeader(element(place));
    tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
    heap_deform_tuple(&tuple, columns_, attributes.values.data(), attributes.nulls.data());
  });
  for (int i = 0; i < kAttributeCount; ++i) {
    if (attributes.nulls[i]) {
      throw SqlError(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                     overlay_name(place) + " has NULL for " + kAttributeNames[i])
          .hint("An overlay needs its committed_version, fields and coverage.");
    }
  }
  return attributes;
}

std::vector<Overlay> OverlayArray::parse() const {
  std::vector<Overlay> overlays;
  ParsedBitmaps parsed;
  for (int place = 0; place < elements_.count; ++place) {
    check_for_interrupts();
    const std::string name = overlay_name(place);
    const auto values = attributes_of(place).values;
    const std::span fields =
        integers_in<FieldId>(checked_list(values[kFields], "the fields of " + name));
    std::vector<Bitmap> coverage = read_coverage(values[kCoverage], name, parsed);
    try {
      overlays.emplace_back(DatumGetInt64(values[kCommittedVersion]),
                            std::vector(fields.begin(), fields.end()), std::move(coverage),
                            check_for_interrupts);
    } catch (const Error& error) {
      throw SqlError(ERRCODE_INVALID_PARAMETER_VALUE, name + " is malformed")
          .detail(finding(error))
          .hint("List each field once, with one bitmap for all of them or one for each.");
    }
  }
  return overlays;
}

Datum OverlayArray::element_with_fields(size_t place, std::span<const FieldId> fields) const {
  ArrayType* array = new_integer_array<FieldId>(INT4OID, fields.size());
  std::copy(fields.begin(), fields.end(), integers_in<FieldId>(array).begin());
  Attributes attributes = attributes_of(place);
  attributes.values[kFields] = PointerGetDatum(array);
  return call([&] {
    return HeapTupleGetDatum(
        heap_form_tuple(columns_, attributes.values.data(), attributes.nulls.data()));
  });
}

Datum OverlayArray::array_of(std::vector<Datum> elements) const {
  return PointerGetDatum(call([&] {
    return construct_array(elements.data(), static_cast<int>(elements.size()), elements_.type, -1,
                           false, TYPALIGN_DOUBLE);
  }));
}

}  // namespace asof::pg
