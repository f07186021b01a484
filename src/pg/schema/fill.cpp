#include "pg/schema/fill.h"

#include "pg/schema/backing_names.h"

extern "C" {
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
}

namespace asof::pg {

std::string format_fill(const ColumnSpec& column, Cell cell) {
  std::string bytes(bytes_of(column.signature));
  bytes.append(column.kind == ColumnKind::kBytes ? cell.bytes() : bytes_of(cell.integer()));
  std::string option(2 * bytes.size(), '\0');
  hex_encode(bytes.data(), bytes.size(), option.data());
  return option;
}

std::optional<std::string> parse_fill(const ColumnSpec& column, std::string_view option) {
  if (option == kFilledByOverlay) {
    return std::nullopt;
  }
  std::string bytes(option.size() / 2 + 1, '\0');
  bytes.resize(call([&] { return hex_decode(option.data(), option.size(), bytes.data()); }));
  if (!bytes.starts_with(bytes_of(column.signature))) {
    return std::nullopt;
  }
  return bytes.substr(sizeof column.signature);
}

bool may_restore() {
  return call([] {
    return DatumGetBool(DirectFunctionCall2(has_schema_privilege_name,
                                            CStringGetTextDatum(kStorageSchema),
                                            CStringGetTextDatum("CREATE")));
  });
}

void require_right_to_fill() {
  if (!may_restore()) {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                   "permission denied to set the options of a column that has the option \"fill\"")
        .hint("Only the restore of a dump supplies it. To add a column with a value, use DEFAULT.");
  }
}

}  // namespace asof::pg
