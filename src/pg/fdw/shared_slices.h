#pragma once

#include "core/history/view.h"
#include "pg/boundary/boundary.h"

extern "C" {
#include "port/atomics.h"
}

namespace asof::pg {

// The slices of the keys that the processes of a parallel scan take in turn, in rising order.
class SharedSlices {
 public:
  // The leader makes them, and puts them in shared memory of shared_size() bytes for each run.
  SharedSlices(const View& view, PageStore& store);
  size_t shared_size() const { return sizeof(Shared) + encoded_.size(); }
  void share(void* memory);
  // A worker finds them there.
  explicit SharedSlices(void* memory);

  // Returns false if none is left.
  bool take_next();
  // The parts of the ranges, none of them exact, that lie in the slice last taken.
  std::span<const KeyRange> clip(std::span<const KeyRange> ranges);

 private:
  // The boundaries follow it.
  struct Shared {
    pg_atomic_uint32 next;
    uint32_t encoded_size;
  };

  void decode();

  Shared* shared_ = nullptr;
  std::string encoded_;
  std::vector<Bytes> boundaries_;
  size_t taken_ = 0;
  std::vector<KeyRange> clipped_;
};

}  // namespace asof::pg
