// Signed requests to one S3 endpoint, tried again while they fail in a way that may pass.
#pragma once

#include <chrono>

#include "core/archive/store.h"

namespace asof::archive {

struct S3Request {
  std::string method;
  std::string target;  // the path and the query, escaped, with the query's parameters sorted
  std::string header{};
  Bytes body{};
  size_t max_response = 0;  // of a success
};

struct S3Response {
  long status = 0;  // 0 if there was no whole response
  std::string body;
  std::string failure;  // why there was none

  // S3's name for an error, such as NoSuchKey.
  std::string code() const;
  // `action` completes "could not".
  ArchiveError error(const std::string& action) const;
};

class S3Client {
 public:
  S3Client(S3Settings settings, Poll poll);

  S3Response send(const S3Request& request);

  // Escapes all but letters, digits and "-._~", as signatures require.
  static std::string escape(std::string_view text);

 private:
  // Returns whether to try again.
  bool attempt(const S3Request& request, S3Response& response);
  void pause(std::chrono::milliseconds longest) const;

  S3Settings settings_;
  Poll poll_;
  std::string addresses_;  // the endpoint's, in the form of CURLOPT_RESOLVE
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace asof::archive
