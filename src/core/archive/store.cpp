#include "core/archive/store.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace asof::archive {
namespace {

constexpr size_t kMaxUrlSize = 900;  // S3 allows keys of 1,024 bytes

void require_option(bool valid, const char* otherwise) {
  if (!valid) {
    throw ArchiveError(ArchiveError::Kind::kBadOption, otherwise);
  }
}

bool strip_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

std::string_view without_last_slashes(std::string_view text) {
  return text.substr(0, text.find_last_not_of('/') + 1);
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || punctuation.find(c) != std::string_view::npos);
  });
}

}  // namespace

Location Location::parse(std::string_view url) {
  require_option(url.size() <= kMaxUrlSize, "option \"url\" is longer than 900 bytes");
  if (strip_prefix(url, "file://")) {
    url = without_last_slashes(url);
    require_option(url.starts_with('/'), "option \"url\" must name an absolute path");
    return {"", std::string(url)};
  }
  require_option(strip_prefix(url, "s3://"), "option \"url\" must begin with file:// or s3://");
  const std::string path = std::string(without_last_slashes(url)) + '/';
  const size_t slash = path.find('/');
  Location location{path.substr(0, slash), path.substr(slash + 1)};
  require_option(is_made_of(location.bucket, ".-_") && !location.bucket.starts_with('.'),
                 "option \"url\" must name a bucket, in letters, digits, dots and hyphens");
  for (const char* part : {"//", "/./", "/../"}) {
    require_option(path.find(part) == std::string::npos,
                   "option \"url\" has an empty, \".\" or \"..\" part in its prefix");
  }
  return location;
}

Endpoint Endpoint::parse(std::string_view url) {
  url = without_last_slashes(url);
  Endpoint endpoint{std::string(url), "", "443"};
  if (!strip_prefix(url, "https://")) {
    require_option(strip_prefix(url, "http://"),
                   "option \"endpoint\" must begin with https:// or http://");
    endpoint.port = "80";
  }
  if (const size_t colon = url.rfind(':'); colon != url.npos && !url.ends_with(']')) {
    uint16_t port = 0;
    const char* end = url.data() + url.size();
    require_option(std::from_chars(url.data() + colon + 1, end, port).ptr == end && port > 0,
                   "option \"endpoint\" must be a scheme, a host and perhaps a port");
    endpoint.port = std::to_string(port);
    url = url.substr(0, colon);
  }
  require_option(url.starts_with('[') && url.ends_with(']')
                     ? is_made_of(url.substr(1, url.size() - 2), ":.")
                     : is_made_of(url, ".-_"),
                 "option \"endpoint\" must be a scheme, a host and perhaps a port");
  endpoint.host = url;
  return endpoint;
}

}  // namespace asof::archive
