#include "pg/storage/checked_pages.h"

#include "pg/storage/shared_memory.h"

namespace asof::pg {
namespace {

// 8 MB, which even a container's /dev/shm can spare.
constexpr size_t kMaxEntries = size_t{1} << 20;

static_assert(std::atomic<uint64_t>::is_always_lock_free, "processes share these");

std::span<std::atomic<uint64_t>> attach_entries() {
  const size_t count = std::min(std::bit_ceil(2 * static_cast<size_t>(NBuffers)), kMaxEntries);
  return {static_cast<std::atomic<uint64_t>*>(
              shared_memory("asof_fdw checked pages", count * sizeof(std::atomic<uint64_t>))),
          count};
}

}  // namespace

CheckedPages::CheckedPages(Oid heap)
    : start_((uint64_t{MyDatabaseId} * kScatter + heap) * kScatter >> 32) {
  static const std::span<std::atomic<uint64_t>> kShared = attach_entries();
  entries_ = kShared;
}

}  // namespace asof::pg
