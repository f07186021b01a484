// Where an archive's objects are kept. A name is "folder/file", and a listing or a read shows every
// change that finished before it began.
#pragma once

#include <memory>
#include <optional>

#include "core/archive/error.h"
#include "core/base/bytes.h"
#include "core/base/poll.h"

namespace asof::archive {

class ObjectStore {
 public:
  using Visit = std::function<void(std::string_view file, uint64_t size)>;

  ObjectStore() = default;
  ObjectStore(const ObjectStore&) = delete;
  ObjectStore& operator=(const ObjectStore&) = delete;
  virtual ~ObjectStore() = default;

  // Makes the object whole and durable, or not at all. False if the name is taken.
  virtual bool create(const std::string& name, Bytes bytes) = 0;
  // Fewer than `size` bytes where the object ends, and nothing if it does not exist.
  virtual std::optional<std::string> read(const std::string& name, uint64_t offset,
                                          size_t size) = 0;
  // In no particular order.
  virtual void list(const std::string& folder, const Visit& visit) = 0;
  // Durably. The object need not exist.
  virtual void remove(const std::string& name) = 0;
  // Removes what interrupted calls of create() left for names that have been taken since.
  virtual void tidy(const std::string& /*folder*/) {}
};

// A server's url option.
struct Location {
  std::string bucket;  // empty for a directory
  std::string path;    // the directory, or the prefix with its last slash

  static Location parse(std::string_view url);
  bool is_directory() const { return bucket.empty(); }
};

struct Endpoint {
  std::string origin;  // scheme, host and port, as given
  std::string host;
  std::string port;

  static Endpoint parse(std::string_view url);
};

struct S3Settings {
  Endpoint endpoint;
  std::string region;
  std::string access_key_id;  // empty for requests without a signature
  std::string secret_access_key;
  std::string session_token;
};

std::unique_ptr<ObjectStore> open_directory(const Location& location, Poll poll);
std::unique_ptr<ObjectStore> open_s3(const Location& location, S3Settings settings, Poll poll);

}  // namespace asof::archive
