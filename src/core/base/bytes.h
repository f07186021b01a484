// Byte strings, and the little-endian records that every stored format is made of.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/base/error.h"

namespace asof {

static_assert(std::endian::native == std::endian::little, "stored formats are little-endian");

using Bytes = std::string_view;

constexpr size_t kCacheLine = 64;

inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // or GCC finds that the caller has no effect, and drops calls to it
}

template <class T>
T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(char* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
Bytes bytes_of(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would be stored");
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
void append(std::string& out, const T& value) {
  out.append(bytes_of(value));
}

inline void append_sized(std::string& out, Bytes bytes) {
  append(out, static_cast<uint32_t>(bytes.size()));
  out.append(bytes);
}

template <class T>
void append_counted(std::string& out, const std::vector<T>& values) {
  append(out, static_cast<uint32_t>(values.size()));
  for (const T& value : values) {
    append(out, value);
  }
}

// Takes apart what the functions above wrote. Reading past the end is corruption.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  Bytes take(size_t size) {
    require_sound(size <= rest_.size(), "a stored record is cut short");
    const Bytes taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <class T>
  T read() {
    return load<T>(take(sizeof(T)).data());
  }
  Bytes read_sized() { return take(read<uint32_t>()); }
  template <class T>
  std::vector<T> read_counted() {
    const Bytes bytes = take(read<uint32_t>() * sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
    return values;
  }
  Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
};

// The first eight bytes as a number, zero-padded. Unequal heads order as their strings do.
inline uint64_t head_of(Bytes bytes) {
  if (bytes.size() >= sizeof(uint64_t)) {
    return __builtin_bswap64(load<uint64_t>(bytes.data()));
  }
  uint64_t head = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    head |= uint64_t{static_cast<uint8_t>(bytes[i])} << (56 - 8 * i);
  }
  return head;
}

// memcpy(), without the call for the sizes of hashes, UUIDs and most keys.
[[gnu::always_inline]] inline void copy_short(char* to, Bytes from) {
  const auto copy_both_ends = [&]<size_t kSize>() {
    std::memcpy(to, from.data(), kSize);
    std::memcpy(to + from.size() - kSize, from.data() + from.size() - kSize, kSize);
  };
  if (from.size() >= 16 && from.size() <= 32) {
    copy_both_ends.template operator()<16>();
  } else if (from.size() >= 8 && from.size() < 16) {
    copy_both_ends.template operator()<8>();
  } else if (from.size() == 1) {
    *to = from.front();
  } else {
    from.copy(to, from.size());
  }
}

size_t common_prefix_size(Bytes a, Bytes b);

// XXH3, which stored filters and checksums depend on.
uint64_t hash_bytes(Bytes bytes);
uint64_t hash_bytes(Bytes bytes, uint64_t seed);

}  // namespace asof
