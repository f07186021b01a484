#pragma once

#include <stdexcept>
#include <string>

namespace asof {

// A failure in the core. The boundary gives each kind its SQLSTATE and hint.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    kCorrupt,        // stored bytes are not what was written
    kNewerFormat,    // stored by a later release
    kLayoutChanged,  // stored under a table definition that no longer fits
    kLimit,          // input past a stated limit
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void corrupt(const char* what) {
  throw Error(Error::Kind::kCorrupt, what);
}

// Checks a fact about stored bytes before code relies on it.
inline void require_sound(bool sound, const char* otherwise) {
  if (!sound) [[unlikely]] {
    corrupt(otherwise);
  }
}

}  // namespace asof
