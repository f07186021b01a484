// A reg* or aclitem value: a number for the catalogs that it was written under, a cell with its
// own bytes, and a cell with its text, schema-qualified as pg_dump writes it. The bytes follow a
// rename, as in a plain table, and the text serves after a restore has changed the OIDs.
#include "pg/types/portable_form.h"

extern "C" {
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

// Like call(). After an error, the abort restores the path.
auto call_with_empty_search_path(auto body) {
  return call([&] {
    const int level = NewGUCNestLevel();
    set_config_option("search_path", "", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                      false);
    const auto result = body();
    AtEOXact_GUC(true, level);
    return result;
  });
}

class ReferenceForm final : public PortableForm {
 public:
  explicit ReferenceForm(const TypeInfo& type) : type_(type) {
    call([&] {
      bool varlena = false;
      getTypeInputInfo(type_.oid, &input_, &input_parameter_);
      getTypeOutputInfo(type_.oid, &output_, &varlena);
      // Physical copies keep both, and a restore changes at least one.
      catalogs_ = GetSystemIdentifier() ^ get_namespace_oid("asof", true);
    });
  }

  uint64_t signature() const override { return hash_bytes(GetDatabaseEncodingName(), type_.oid); }

  void write(Datum value, PartWriter& out) const override {
    const char* text =
        call_with_empty_search_path([&] { return OidOutputFunctionCall(output_, value); });
    out.number(catalogs_);
    out.cell(
        Cell::of_bytes(type_.by_value ? bytes_of(value) : Bytes(DatumGetPointer(value), size())),
        ColumnKind::kBytes);
    out.cell(Cell::of_bytes(text), ColumnKind::kBytes);
  }

  Datum read(PartReader& in) const override {
    const uint64_t catalogs = in.number();
    const Bytes own = in.cell(ColumnKind::kBytes).bytes();
    std::string text(in.cell(ColumnKind::kBytes).bytes());
    if (catalogs == catalogs_ && own.size() == size()) {
      return type_.by_value ? load<Datum>(own.data()) : make_fixed(own, in.arena());
    }
    const Datum value = call_with_empty_search_path(
        [&] { return OidInputFunctionCall(input_, text.data(), input_parameter_, -1); });
    if (type_.by_value) {
      return value;
    }
    return make_fixed({DatumGetPointer(value), size()}, in.arena());
  }

 private:
  size_t size() const { return type_.by_value ? sizeof(Datum) : type_.length; }

  TypeInfo type_;
  uint64_t catalogs_ = 0;
  Oid input_ = InvalidOid;
  Oid input_parameter_ = InvalidOid;
  Oid output_ = InvalidOid;
};

}  // namespace

std::unique_ptr<PortableForm> make_reference_form(const TypeInfo& type) {
  return std::make_unique<ReferenceForm>(type);
}

}  // namespace asof::pg
