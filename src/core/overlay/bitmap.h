#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/base/bytes.h"
#include "core/base/poll.h"

namespace asof {

// An immutable set of row offsets. Copies share one parsed form.
class Bitmap {
 public:
  // The offsets may repeat and come in any order.
  static Bitmap of(std::span<const uint32_t> offsets, const Poll& poll = never_cancel);
  // Reads the portable Roaring format, and keeps no reference to it. Anything but exactly one sound
  // bitmap throws Error::Kind::kCorrupt.
  static Bitmap parse(Bytes bytes, const Poll& poll = never_cancel);

  std::string serialize() const;

  uint64_t count() const;
  size_t memory() const;  // roughly
  bool contains(uint32_t offset) const;
  // How many offsets are below this one, if it is in the set. It reads one container only.
  std::optional<uint32_t> rank(uint32_t offset) const;
  // Visits every offset in rising order, up to 65536 at a time.
  void for_each_batch(const std::function<void(std::span<const uint32_t>)>& visit) const;

 private:
  class Parsed;

  explicit Bitmap(std::shared_ptr<const Parsed> parsed) : parsed_(std::move(parsed)) {}

  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace asof
