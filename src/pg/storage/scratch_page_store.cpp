#include "pg/storage/scratch_page_store.h"

#include "pg/storage/heap_page_store.h"

namespace asof::pg {

uint64_t ScratchPageStore::new_nonce() { return random_nonce(); }

void ScratchPageStore::seek(uint32_t block) {
  if (call([&] { return BufFileSeekBlock(file_, block); }) != 0) {
    throw SqlError(ERRCODE_IO_ERROR, "could not seek in a temporary file");
  }
}

PageHint ScratchPageStore::write(int64_t /*segment*/, uint32_t /*page*/, Bytes bytes) {
  poll();
  block_.resize(BLCKSZ);
  store(block_.data(), static_cast<uint32_t>(bytes.size()));
  bytes.copy(block_.data() + sizeof(uint32_t), bytes.size());
  // A nested query's flush gets here in a subtransaction, which the file must outlive.
  const auto as_owner = [&](auto body) {
    call([&] {
      MemoryContext context = MemoryContextSwitchTo(context_);
      ResourceOwner owner = std::exchange(CurrentResourceOwner, owner_);
      body();
      CurrentResourceOwner = owner;
      MemoryContextSwitchTo(context);
    });
  };
  if (file_ == nullptr) {
    as_owner([&] { file_ = BufFileCreateTemp(false); });
  }
  seek(blocks_);
  as_owner([&] { BufFileWrite(file_, block_.data(), BLCKSZ); });
  return {.block = blocks_++};
}

PageStore::Pinned ScratchPageStore::pin(int64_t /*segment*/, uint32_t /*page*/, PageHint& hint) {
  poll();
  seek(hint.block);
  ByteReader in({block_.data(), call([&] { return BufFileRead(file_, block_.data(), BLCKSZ); })});
  return {in.read_sized(), 0, false};
}

void ScratchPageStore::close() {
  if (file_ != nullptr) {
    blocks_ = 0;
    call([&] { BufFileClose(std::exchange(file_, nullptr)); });
  }
}

}  // namespace asof::pg
