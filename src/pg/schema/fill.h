// The column option `fill` has the value of a column in the rows that were stored before it was
// added: in hexadecimal, the type's signature and then the cell. It is in the catalog so that every
// snapshot that sees the column sees its fill.
#pragma once

#include "core/segment/row.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

// The option's value where an overlay holds the values instead.
constexpr std::string_view kFilledByOverlay = "overlay";

std::string format_fill(const ColumnSpec& column, Cell cell);
// As Fills has it. Empty if the option is, or was made for another type.
std::optional<std::string> parse_fill(const ColumnSpec& column, std::string_view option);

bool may_restore();
// The server trusts a cell, so SQL may supply one only for a role that can restore.
void require_right_to_fill();

}  // namespace asof::pg
