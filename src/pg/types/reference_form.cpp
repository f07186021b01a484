// A reg* or aclitem value: one cell with its text, schema-qualified as pg_dump writes it.
#include "pg/types/portable_form.h"

extern "C" {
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
    });
  }

  uint64_t signature() const override { return hash_bytes(GetDatabaseEncodingName(), type_.oid); }

  void write(Datum value, PartWriter& out) const override {
    const char* text =
        call_with_empty_search_path([&] { return OidOutputFunctionCall(output_, value); });
    out.cell(Cell::of_bytes(text), ColumnKind::kBytes);
  }

  Datum read(PartReader& in) const override {
    std::string text(in.cell(ColumnKind::kBytes).bytes());
    const Datum value = call_with_empty_search_path(
        [&] { return OidInputFunctionCall(input_, text.data(), input_parameter_, -1); });
    if (type_.by_value) {
      return value;
    }
    return make_fixed({DatumGetPointer(value), static_cast<size_t>(type_.length)}, in.arena());
  }

 private:
  TypeInfo type_;
  Oid input_ = InvalidOid;
  Oid input_parameter_ = InvalidOid;
  Oid output_ = InvalidOid;
};

}  // namespace

std::unique_ptr<PortableForm> make_reference_form(const TypeInfo& type) {
  return std::make_unique<ReferenceForm>(type);
}

}  // namespace asof::pg
