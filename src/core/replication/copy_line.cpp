#include "core/replication/copy_line.h"

#include <string_view>

namespace asof {
namespace {

// COPY TO writes no octal or hexadecimal escapes.
char unescaped(char letter) {
  constexpr std::string_view kLetters = "bfnrtv";
  constexpr std::string_view kMeanings = "\b\f\n\r\t\v";
  const size_t place = kLetters.find(letter);
  return place != std::string_view::npos ? kMeanings[place] : letter;
}

}  // namespace

bool split_copy_line(std::span<char> line, std::vector<const char*>& fields) {
  fields.clear();
  if (line.empty() || line.back() != '\n') {
    return false;
  }
  const char* const last = &line.back();
  char* out = line.data();
  const char* field = out;
  for (const char* in = out; in <= last; ++in) {
    if (*in == '\t' || in == last) {
      *out++ = '\0';
      fields.push_back(field);
      field = out;
    } else if (*in != '\\' || in + 1 == last) {
      *out++ = *in;
    } else if (*++in == 'N') {
      field = nullptr;
    } else {
      *out++ = unescaped(*in);
    }
  }
  return true;
}

}  // namespace asof
