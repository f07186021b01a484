// A composite: for each attribute that is not NULL,
//
//   number   its code * 2, plus 1 if its cell is an integer, so that a dropped one can be skipped
//   number   the low 28 bits of its signature
//   cell
//
// Attributes come and go, so their signatures cannot be part of the column's.
#include "pg/types/portable_form.h"

extern "C" {
#include "access/htup_details.h"
#include "utils/typcache.h"
}

namespace asof::pg {
namespace {

// One row's attributes, in the current memory context.
struct Attributes {
  TupleDesc descriptor;
  Datum* values;
  bool* nulls;
};

class CompositeForm final : public PortableForm {
 public:
  CompositeForm(const TypeInfo& type, const Shape& shape)
      : type_(type.oid), by_code_(shape.code_count()) {
    for (const TypeMember& member : members_of(type)) {
      if (const std::optional<uint32_t> code = shape.code_of(member.name)) {
        by_code_[*code] = {static_cast<int>(member.id) - 1, member.type,
                           ValueCodec(member.type, shape.member(*code))};
      }
    }
  }

  uint64_t signature() const override { return hash_bytes("composite"); }

  void write(Datum value, PartWriter& out) const override {
    const Attributes row = null_row();
    call([&] {
      HeapTupleData tuple{};
      tuple.t_data = DatumGetHeapTupleHeader(value);
      tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
      heap_deform_tuple(&tuple, row.descriptor, row.values, row.nulls);
    });
    for (size_t code = 0; code < by_code_.size(); ++code) {
      const Field& field = by_code_[code];
      if (is_live(field, row) && !std::exchange(row.nulls[field.index], true)) {
        out.number(code * 2 + (field.codec.kind() == ColumnKind::kInteger ? 1 : 0));
        out.number(field.short_signature());
        out.value(field.codec, row.values[field.index]);
      }
    }
    for (int i = 0; i < row.descriptor->natts; ++i) {
      const bool left_unwritten = !row.nulls[i] && !TupleDescAttr(row.descriptor, i)->attisdropped;
      if (left_unwritten) {
        throw shape_out_of_date(type_);
      }
    }
  }

  Datum read(PartReader& in) const override {
    const Attributes row = null_row();
    while (in.remaining() > 0) {
      const uint64_t tag = in.number();
      const uint64_t signature = in.number();
      const ColumnKind kind = tag % 2 == 1 ? ColumnKind::kInteger : ColumnKind::kBytes;
      const Cell cell = in.cell(kind);
      require_sound(tag / 2 < by_code_.size() && !cell.is_null(), "a stored attribute is unknown");
      const Field& field = by_code_[tag / 2];
      if (!is_live(field, row)) {
        continue;
      }
      if (signature != field.short_signature() || kind != field.codec.kind()) {
        throw Error(Error::Kind::kLayoutChanged,
                    "an attribute of type " + type_name(type_) + " was stored as another type");
      }
      row.values[field.index] = field.codec.decode(cell, in.arena());
      row.nulls[field.index] = false;
    }
    return in.keep(
        call([&] { return heap_form_tuple(row.descriptor, row.values, row.nulls)->t_data; }));
  }

 private:
  struct Field {
    int index = -1;  // in the row type; -1 for a retired code
    Oid type = InvalidOid;
    ValueCodec codec;

    uint64_t short_signature() const { return codec.signature() & 0x0FFF'FFFF; }
  };

  // The row type is read each time, since DROP ... CASCADE takes attributes away unannounced.
  Attributes null_row() const {
    return call([&] {
      TupleDesc descriptor = lookup_rowtype_tupdesc_copy(type_, -1);
      const Attributes row{descriptor,
                           static_cast<Datum*>(palloc0(descriptor->natts * sizeof(Datum))),
                           static_cast<bool*>(palloc(descriptor->natts * sizeof(bool)))};
      std::fill_n(row.nulls, descriptor->natts, true);
      return row;
    });
  }

  bool is_live(const Field& field, const Attributes& row) const {
    if (field.index < 0 || TupleDescAttr(row.descriptor, field.index)->attisdropped) {
      return false;
    }
    if (TupleDescAttr(row.descriptor, field.index)->atttypid != field.type) {
      throw shape_out_of_date(type_);
    }
    return true;
  }

  Oid type_;
  std::vector<Field> by_code_;
};

}  // namespace

std::unique_ptr<PortableForm> make_composite_form(const TypeInfo& type, const Shape& shape) {
  return std::make_unique<CompositeForm>(type, shape);
}

}  // namespace asof::pg
