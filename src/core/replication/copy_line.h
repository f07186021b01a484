#pragma once

#include <span>
#include <vector>

namespace asof {

// Splits a line that COPY TO wrote in text format, newline included, into C strings inside it.
// A null pointer stands for NULL. Returns false if the line has no newline at its end.
bool split_copy_line(std::span<char> line, std::vector<const char*>& fields);

}  // namespace asof
