// A numeric as part of a key. Equal numbers have equal bytes, whatever their scale.
//
//   1 byte    1 -Infinity, 2 negative, 3 zero, 4 positive, 5 Infinity, 6 NaN
//
// A negative or positive number goes on in big-endian 16-bit words, inverted if it is negative:
//
//   its weight in base 10000, with the sign bit flipped; each digit plus 1; then 0
#pragma once

#include "core/base/bytes.h"

namespace asof::pg {

// `payload` is a detoasted numeric without its varlena header.
void append_numeric_key(Bytes payload, std::string& key);
// The payload of an equal numeric, with no trailing zeros.
std::string take_numeric_key(ByteReader& key);

}  // namespace asof::pg
