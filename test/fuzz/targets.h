// A target passes whatever bytes it is given to some parsers. They may refuse them with their own
// error. A crash, a hang, a sanitizer's report, another exception or a failed expectation is a bug.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>

#include "core/base/bytes.h"

namespace asof::fuzz {

class Target {
 public:
  virtual ~Target() = default;

  // Sound inputs, from which the fuzzer starts.
  virtual std::vector<std::string> seeds() = 0;
  virtual void run(Bytes input) = 0;
};

std::unique_ptr<Target> segments_target();
std::unique_ptr<Target> overlays_target();
std::unique_ptr<Target> indexes_target();
std::unique_ptr<Target> archive_target();
std::unique_ptr<Target> arguments_target();

}  // namespace asof::fuzz
