#include "core/replication/passwords.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace asof {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// `word` is in lower case.
bool take_word(std::string_view& text, std::string_view word) {
  const auto lower = [](char byte) { return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte; };
  const bool found = std::ranges::equal(text.substr(0, word.size()), word, {}, lower);
  text.remove_prefix(found ? word.size() : 0);
  return found;
}

std::string_view without_leading(std::string_view text, std::string_view bytes) {
  return text.substr(std::min(text.find_first_not_of(bytes), text.size()));
}

// Up to a blank, or the quote that ends an SQL literal.
std::string_view bare_value(std::string_view text) {
  size_t end = 0;
  while (end < text.size() && kBlanks.find(text[end]) == std::string_view::npos) {
    const bool is_pair = text[end] == '\\' || text.substr(end).starts_with("''");
    if (text[end] == '\'' && !is_pair) {
      break;
    }
    end += is_pair ? 2 : 1;
  }
  return text.substr(0, end);
}

// Each SQL literal around it has doubled or escaped its quotes, so it ends as it begins.
std::string_view keyword_value(std::string_view text) {
  const std::string_view opening =
      text.substr(0, std::min<size_t>(text.find_first_not_of("\\'"), 8));
  if (!opening.ends_with('\'')) {
    return bare_value(text);
  }
  text.remove_prefix(opening.size());
  size_t end = text.find(opening, 1);
  while (end != std::string_view::npos && text[end - 1] == '\\') {
    end = text.find(opening, end + opening.size());
  }
  return text.substr(0, end);
}

}  // namespace

std::string_view find_password(std::string_view text) {
  size_t end_of_uri = 0;
  for (size_t place = 0; place < text.size(); ++place) {
    std::string_view rest = text.substr(place);
    if (take_word(rest, "password")) {
      rest = without_leading(rest, kBlanks);
      if (take_word(rest, "=")) {
        if (const auto value = keyword_value(without_leading(rest, kBlanks)); !value.empty()) {
          return value;
        }
      }
    } else if (place >= end_of_uri && take_word(rest, "://")) {
      const std::string_view uri = bare_value(rest);
      const size_t colon = uri.find(':');
      const size_t at = uri.substr(0, uri.find("password=")).rfind('@');
      if (at != std::string_view::npos && colon < at && colon + 1 < at) {
        return uri.substr(colon + 1, at - colon - 1);
      }
      end_of_uri = place + uri.size();
    }
  }
  return {};
}

void mask_passwords(char* text) {
  std::string_view rest = text;
  for (auto password = find_password(rest); !password.empty(); password = find_password(rest)) {
    const size_t before = password.data() - rest.data();
    std::memmove(text, rest.data(), before);
    text[before] = '*';
    text += before + 1;
    rest.remove_prefix(before + password.size());
  }
  std::memmove(text, rest.data(), rest.size());
  text[rest.size()] = '\0';
}

void blot_out_passwords(char* text) {
  const std::string_view whole = text;
  for (auto password = find_password(whole); !password.empty();) {
    const size_t start = password.data() - whole.data();
    std::memset(text + start, '*', password.size());
    password = find_password(whole.substr(start + password.size()));
  }
}

bool calls_with_connection_string(std::string_view text) {
  constexpr std::array<std::string_view, 4> kRoutines = {"check_source", "follow", "resume",
                                                         "resync"};
  for (; !text.empty(); text.remove_prefix(1)) {
    for (const std::string_view routine : kRoutines) {
      if (std::string_view rest = text;
          take_word(rest, routine) && without_leading(rest, "\" \t\r\n").starts_with('(')) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace asof
