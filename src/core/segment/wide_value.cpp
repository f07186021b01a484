#include "core/segment/wide_value.h"

#include <lz4.h>

#include "core/segment/extent.h"

namespace asof {
namespace {

constexpr size_t kMaxSizeInBlock = 2000;
constexpr size_t kMaxCompressionRatio = 256;  // of LZ4

// Empty unless it saves an eighth.
Bytes compress(Bytes value, Arena& arena) {
  const size_t room = value.size() - value.size() / 8;
  char* out = arena.allocate(sizeof(uint32_t) + room);
  store(out, static_cast<uint32_t>(value.size()));
  const int size = LZ4_compress_default(value.data(), out + sizeof(uint32_t),
                                        static_cast<int>(value.size()), static_cast<int>(room));
  return {out, size > 0 ? sizeof(uint32_t) + size : 0};
}

Bytes decompress(Bytes stored, Arena& arena) {
  ByteReader in(stored);
  const auto size = in.read<uint32_t>();
  require_sound(size <= LZ4_MAX_INPUT_SIZE && size <= stored.size() * kMaxCompressionRatio &&
                    stored.size() <= size,
                "a compressed value's size is wrong");
  char* out = arena.allocate(size);
  require_sound(LZ4_decompress_safe(in.rest().data(), out, static_cast<int>(in.rest().size()),
                                    static_cast<int>(size)) == static_cast<int>(size),
                "a compressed value does not unpack");
  return {out, size};
}

}  // namespace

StoredCell pack_wide_value(PageStore& store, Descriptor& segment, Bytes value, Arena& arena) {
  uint8_t form = 0;
  if (const Bytes compressed = compress(value, arena); !compressed.empty()) {
    value = compressed;
    form |= kCompressed;
  }
  if (value.size() > kMaxSizeInBlock) {
    value = arena.copy(bytes_of(write_extent(store, segment, value)));
    form |= kExternal;
  }
  return {Cell::of_bytes(value), form};
}

Cell unpack_wide_value(PageStore& store, const Descriptor& segment, Bytes value, uint8_t form,
                       Arena& arena) {
  std::vector<char> external;
  if ((form & kExternal) != 0) {
    external = read_extent(store, segment, ByteReader(value).read<Extent>());
    value = {external.data(), external.size()};
  }
  return Cell::of_bytes((form & kCompressed) != 0 ? decompress(value, arena) : arena.copy(value));
}

}  // namespace asof
