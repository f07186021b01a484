#include "core/archive/s3_client.h"

#include <curl/curl.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <random>
#include <thread>

#include "core/archive/format.h"

namespace asof::archive {
namespace {

using std::chrono::milliseconds;

// The pauses double, and add up to between 13 and 26 seconds.
constexpr int kAttempts = 9;
constexpr milliseconds kFirstPause(100);
constexpr long kConnectSeconds = 10;
constexpr long kStalledSeconds = 60;
constexpr size_t kMaxErrorResponse = 64 << 10;
constexpr size_t kMaxQuotedSize = 200;

class CurlList {
 public:
  void add(const std::string& line) {
    curl_slist* longer = curl_slist_append(list_.get(), line.c_str());
    if (longer == nullptr) {
      throw std::bad_alloc();
    }
    if (!list_) {
      list_.reset(longer);
    }
  }
  curl_slist* get() const { return list_.get(); }

 private:
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list_{nullptr, curl_slist_free_all};
};

// What libcurl's callbacks work on. No exception may pass through libcurl.
struct Transfer {
  const Poll& poll;
  std::string& body;
  size_t max_size;
  std::exception_ptr thrown{};

  template <class Work>
  bool guard(Work work) noexcept {
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    return !thrown;
  }

  static size_t receive(char* bytes, size_t /*one*/, size_t size, void* argument) {
    auto& self = *static_cast<Transfer*>(argument);
    const bool fits = size <= self.max_size - self.body.size();
    return fits && self.guard([&] { self.body.append(bytes, size); }) ? size : 0;
  }

  static int progress(void* argument, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& self = *static_cast<Transfer*>(argument);
    return !self.thrown && self.guard([&] { self.poll(); }) ? 0 : 1;
  }
};

// libcurl would start a thread to do this, which a PostgreSQL backend must not have.
// Empty if the name has no address.
std::string addresses_of(const Endpoint& endpoint) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (::getaddrinfo(endpoint.host.c_str(), nullptr, &wanted, &first) != 0) {
    return "";
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(first, ::freeaddrinfo);
  std::string list;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(address->ai_addr, address->ai_addrlen, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST);
    list += list.empty() ? endpoint.host + ':' + endpoint.port + ':' : ",";
    list += address->ai_family == AF_INET6 ? '[' + std::string(text.data()) + ']' : text.data();
  }
  return list;
}

// Fit for a message, whatever the server sent.
std::string error_field(const std::string& body, const char* name) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  std::string text = document.child("Error").child_value(name);
  text.resize(std::min(text.size(), kMaxQuotedSize));
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

bool may_pass(CURLcode result) {
  return result != CURLE_WRITE_ERROR && result != CURLE_PEER_FAILED_VERIFICATION &&
         result != CURLE_SSL_CACERT_BADFILE && result != CURLE_UNSUPPORTED_PROTOCOL;
}

bool may_pass(const S3Response& response) {
  const long status = response.status;
  // 409 is a conditional write that met another, whose outcome is not known yet.
  return status == 408 || status == 409 || status == 429 || (status >= 500 && status != 501) ||
         (status == 400 && response.code() == "RequestTimeout");
}

template <class Value>
void set_option(CURL* curl, CURLoption option, Value value) {
  if (const CURLcode result = curl_easy_setopt(curl, option, value); result != CURLE_OK) {
    throw ArchiveError(ArchiveError::Kind::kStore,
                       std::string("could not set up libcurl: ") + curl_easy_strerror(result));
  }
}

}  // namespace

std::string S3Response::code() const { return error_field(body, "Code"); }

ArchiveError S3Response::error(const std::string& action) const {
  std::string cause = failure;
  if (status != 0) {
    cause = "HTTP status " + std::to_string(status);
    for (const std::string& field : {code(), error_field(body, "Message")}) {
      cause += field.empty() ? "" : ": " + field;
    }
  }
  return {status == 401 || status == 403 ? ArchiveError::Kind::kDenied : ArchiveError::Kind::kStore,
          "could not " + action + ": " + cause};
}

S3Client::S3Client(S3Settings settings, Poll poll)
    : settings_(std::move(settings)),
      poll_(std::move(poll)),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) {
    throw std::bad_alloc();
  }
}

std::string S3Client::escape(std::string_view text) {
  const std::string terminated(text);
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, terminated.c_str(), 0), curl_free);
  if (!escaped) {
    throw std::bad_alloc();
  }
  return escaped.get();
}

bool S3Client::attempt(const S3Request& request, S3Response& response) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);  // which keeps the connection
  CurlList addresses;
  if (!settings_.endpoint.host.starts_with('[')) {
    if (addresses_.empty()) {
      addresses_ = addresses_of(settings_.endpoint);
    }
    if (addresses_.empty()) {
      response.failure = "host \"" + settings_.endpoint.host + "\" was not found";
      return true;
    }
    addresses.add(addresses_);
  }
  set_option(curl, CURLOPT_RESOLVE, addresses.get());
  set_option(curl, CURLOPT_URL, (settings_.endpoint.origin + request.target).c_str());
  // No proxy from the environment. Redirects and .netrc are off unless they are asked for.
  set_option(curl, CURLOPT_PROXY, "");
  set_option(curl, CURLOPT_NOSIGNAL, 1L);
  set_option(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set_option(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  set_option(curl, CURLOPT_LOW_SPEED_TIME, kStalledSeconds);
  set_option(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());

  CurlList headers;
  if (!request.header.empty()) {
    headers.add(request.header);
  }
  if (!request.body.empty()) {
    headers.add("Content-Type: application/octet-stream");
    set_option(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set_option(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  if (!settings_.access_key_id.empty()) {
    // The server checks the body against this, so an upload cannot be damaged on its way.
    headers.add("x-amz-content-sha256: " + to_hex(sha256(request.body)));
    if (!settings_.session_token.empty()) {
      headers.add("x-amz-security-token: " + settings_.session_token);
    }
    set_option(curl, CURLOPT_AWS_SIGV4, ("aws:amz:" + settings_.region + ":s3").c_str());
    set_option(curl, CURLOPT_USERNAME, settings_.access_key_id.c_str());
    set_option(curl, CURLOPT_PASSWORD, settings_.secret_access_key.c_str());
  }
  set_option(curl, CURLOPT_HTTPHEADER, headers.get());

  Transfer transfer{poll_, response.body, std::max(request.max_response, kMaxErrorResponse)};
  set_option(curl, CURLOPT_WRITEFUNCTION, &Transfer::receive);
  set_option(curl, CURLOPT_WRITEDATA, &transfer);
  set_option(curl, CURLOPT_XFERINFOFUNCTION, &Transfer::progress);
  set_option(curl, CURLOPT_XFERINFODATA, &transfer);
  set_option(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode result = curl_easy_perform(curl);
  if (transfer.thrown) {
    std::rethrow_exception(transfer.thrown);
  }
  if (result != CURLE_OK) {
    response.failure = result == CURLE_WRITE_ERROR ? "the response is longer than was asked for"
                                                   : curl_easy_strerror(result);
    return may_pass(result);
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  return may_pass(response);
}

void S3Client::pause(milliseconds longest) const {
  constexpr milliseconds kSlice(20);
  // Random, so that clients that failed together do not return together.
  const milliseconds time = longest - milliseconds(std::random_device()()) % (longest / 2);
  for (milliseconds slept(0); slept < time; slept += kSlice) {
    poll_();
    std::this_thread::sleep_for(kSlice);
  }
}

S3Response S3Client::send(const S3Request& request) {
  for (int failures = 0;; ++failures) {
    poll_();
    S3Response response;
    if (!attempt(request, response) || failures + 1 == kAttempts) {
      return response;
    }
    addresses_.clear();  // they may have changed
    pause(kFirstPause * (1 << failures));
  }
}

}  // namespace asof::archive
