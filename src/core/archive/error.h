#pragma once

#include <stdexcept>
#include <string>

namespace asof::archive {

// A failure of an archive, whose message names the object or option at fault.
class ArchiveError : public std::runtime_error {
 public:
  enum class Kind {
    kDamaged,      // an object is not what was written
    kMissing,      // an object that a commit needs is gone
    kNewerFormat,  // written by a later release
    kOvertaken,    // another run changed the bucket first
    kForeign,      // another database writes to the bucket
    kDenied,       // the store refuses the credentials or the file's permissions
    kStore,        // any other failure of the store
    kLimit,
    kBadOption,
  };

  ArchiveError(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

inline ArchiveError damaged_object(const std::string& name, const std::string& how) {
  return {ArchiveError::Kind::kDamaged, "object \"" + name + "\" is damaged: " + how};
}

inline ArchiveError missing_object(const std::string& name) {
  return {ArchiveError::Kind::kMissing, "object \"" + name + "\" is missing"};
}

}  // namespace asof::archive
