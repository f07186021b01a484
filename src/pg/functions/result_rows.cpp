#include "pg/functions/result_rows.h"

#include <array>

extern "C" {
#include "funcapi.h"
#include "utils/builtins.h"
}

namespace asof::pg {

ResultRows::ResultRows(FunctionCallInfo call_info) {
  call([&] { InitMaterializedSRF(call_info, MAT_SRF_USE_EXPECTED_DESC); });
  const auto* result = reinterpret_cast<const ReturnSetInfo*>(call_info->resultinfo);
  rows_ = result->setResult;
  columns_ = result->setDesc;
}

void ResultRows::add(Datum* values, bool* nulls) {
  call([&] { tuplestore_putvalues(rows_, columns_, values, nulls); });
}

void ResultRows::add(std::initializer_list<std::optional<Datum>> values) {
  constexpr size_t kMaxColumns = 16;
  std::array<Datum, kMaxColumns> datums{};
  std::array<bool, kMaxColumns> nulls{};
  if (std::ssize(values) != columns_->natts) {
    throw SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   "this database's asof_fdw was created with another release's library")
        .hint("CHANGELOG.md has the steps for upgrading.");
  }
  size_t i = 0;
  for (const std::optional<Datum>& value : values) {
    datums.at(i) = value.value_or(0);
    nulls.at(i++) = !value;
  }
  add(datums.data(), nulls.data());
}

Datum text_datum(const std::string& text) {
  return call([&] { return CStringGetTextDatum(text.c_str()); });
}

}  // namespace asof::pg
