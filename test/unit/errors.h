#pragma once

#include <optional>

#include "core/base/error.h"

namespace asof::test {

// The kind of Error that `work` throws, if it throws one.
template <class Work>
std::optional<Error::Kind> error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

}  // namespace asof::test
