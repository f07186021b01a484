// Finds the passwords of connection strings, also inside SQL literals. Nothing here allocates.
#pragma once

#include <string_view>

namespace asof {

// The first, in keyword or URI form. Empty if there is none.
std::string_view find_password(std::string_view text);

// Replaces each with an asterisk.
void mask_passwords(char* text);
// Replaces each of their bytes, so that the rest of the text stays where it is.
void blot_out_passwords(char* text);

// Whether the text seems to call a routine that takes a connection string.
bool calls_with_connection_string(std::string_view text);

}  // namespace asof
