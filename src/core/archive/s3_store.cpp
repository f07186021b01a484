// Objects in an S3 bucket, which is addressed by path so that only the endpoint's host is reached.
#include <pugixml.hpp>

#include "core/archive/s3_client.h"

namespace asof::archive {
namespace {

constexpr size_t kMaxListingPage = 8 << 20;  // a page has up to 1,000 keys of 1,024 bytes

class S3Store final : public ObjectStore {
 public:
  S3Store(Location location, S3Settings settings, Poll poll)
      : location_(std::move(location)), client_(std::move(settings), std::move(poll)) {}

  bool create(const std::string& name, Bytes bytes) override {
    const S3Response response = client_.send(
        {.method = "PUT", .target = target_of(name), .header = "If-None-Match: *", .body = bytes});
    if (response.status == 412) {
      // Perhaps by an attempt of our own whose answer was lost, which libcurl may repeat unseen.
      return read(name, 0, bytes.size() + 1) == bytes;
    }
    if (response.status != 200) {
      throw response.error("create " + url_of(name));
    }
    return true;
  }

  std::optional<std::string> read(const std::string& name, uint64_t offset, size_t size) override {
    S3Response response = client_.send({.method = "GET",
                                        .target = target_of(name),
                                        .header = "Range: bytes=" + std::to_string(offset) + '-' +
                                                  std::to_string(offset + size - 1),
                                        .max_response = size});
    if (response.status == 404 && response.code() != "NoSuchBucket") {
      return std::nullopt;
    }
    if (response.status == 416) {  // the object ends before the range
      return "";
    }
    if (response.status != 206 && response.status != 200) {
      throw response.error("read " + url_of(name));
    }
    // 200 brings the whole object.
    response.body.erase(0, response.status == 200 ? offset : 0);
    response.body.resize(std::min(response.body.size(), size));
    return std::move(response.body);
  }

  void list(const std::string& folder, const Visit& visit) override {
    std::string token;
    do {
      token = list_page(folder, token, visit);
    } while (!token.empty());
  }

  void remove(const std::string& name) override {
    const S3Response response = client_.send({.method = "DELETE", .target = target_of(name)});
    if (response.status != 204 && response.status != 200 && response.status != 404) {
      throw response.error("remove " + url_of(name));
    }
  }

 private:
  std::string url_of(const std::string& name) const {
    return "\"s3://" + location_.bucket + '/' + location_.path + name + '"';
  }

  std::string target_of(const std::string& name) const {
    std::string target = '/' + location_.bucket + '/';
    for (const char& c : location_.path) {
      target += c == '/' ? "/" : S3Client::escape({&c, 1});
    }
    return target + name;
  }

  // Returns the next page's token, which is empty after the last.
  std::string list_page(const std::string& folder, const std::string& token, const Visit& visit) {
    const std::string prefix = location_.path + folder + '/';
    const S3Response response = client_.send(
        {.method = "GET",
         .target = '/' + location_.bucket + '?' +
                   (token.empty() ? "" : "continuation-token=" + S3Client::escape(token) + '&') +
                   "list-type=2&prefix=" + S3Client::escape(prefix),
         .max_response = kMaxListingPage});
    if (response.status != 200) {
      throw response.error("list " + url_of(folder));
    }
    pugi::xml_document document;
    const bool parsed = document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node page = document.child("ListBucketResult");
    const bool goes_on = page.child("IsTruncated").text().as_bool();
    const std::string next = page.child_value("NextContinuationToken");
    // Part of a listing must never pass for all of it: what is not listed may be deleted.
    if (!parsed || !page.child("IsTruncated") || (goes_on && (next.empty() || next == token))) {
      throw ArchiveError(ArchiveError::Kind::kStore,
                         "could not list " + url_of(folder) + ": the response is malformed");
    }
    for (const pugi::xml_node object : page.children("Contents")) {
      if (const std::string_view key = object.child_value("Key"); key.starts_with(prefix)) {
        visit(key.substr(prefix.size()), object.child("Size").text().as_ullong());
      }
    }
    return goes_on ? next : "";
  }

  Location location_;
  S3Client client_;
};

}  // namespace

std::unique_ptr<ObjectStore> open_s3(const Location& location, S3Settings settings, Poll poll) {
  return std::make_unique<S3Store>(location, std::move(settings), std::move(poll));
}

}  // namespace asof::archive
