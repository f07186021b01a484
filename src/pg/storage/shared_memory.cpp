#include "pg/storage/shared_memory.h"

extern "C" {
#include "storage/dsm.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
}

namespace asof::pg {

// The server's spare shared memory has room only for the handle.
void* shared_memory(const char* name, size_t size, void (*prepare)(void*)) {
  return call([&] {
    bool found = false;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    auto* handle = static_cast<dsm_handle*>(ShmemInitStruct(name, sizeof(dsm_handle), &found));
    *handle = found ? *handle : DSM_HANDLE_INVALID;
    const bool is_new = *handle == DSM_HANDLE_INVALID;
    dsm_segment* segment = is_new ? dsm_create(size, 0) : dsm_attach(*handle);
    if (segment == nullptr) {
      elog(ERROR, "could not attach to the shared memory \"%s\"", name);
    }
    void* memory = dsm_segment_address(segment);
    if (is_new) {
      std::memset(memory, 0, size);
      if (prepare != nullptr) {
        prepare(memory);
      }
      dsm_pin_segment(segment);
      *handle = dsm_segment_handle(segment);
    }
    dsm_pin_mapping(segment);
    LWLockRelease(AddinShmemInitLock);
    return memory;
  });
}

}  // namespace asof::pg
