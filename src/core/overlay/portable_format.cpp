#include "core/overlay/portable_format.h"

namespace asof {
namespace {

constexpr uint32_t kCookieWithoutRuns = 12346;
constexpr uint16_t kCookieWithRuns = 12347;
constexpr uint32_t kContainerSpan = 1 << 16;
constexpr uint32_t kMaxContainers = 1 << 16;
constexpr uint32_t kMinContainersWithPositions = 4;
constexpr uint32_t kMaxArrayCount = 4096;

// ByteReader's own message speaks of stored records.
Bytes take(ByteReader& in, size_t size) {
  require_sound(size <= in.rest().size(), "a bitmap is cut short");
  return in.take(size);
}

template <class T>
T take(ByteReader& in) {
  return load<T>(take(in, sizeof(T)).data());
}

template <class T>
T element(Bytes array, size_t i) {
  return load<T>(array.data() + i * sizeof(T));
}

uint32_t count_runs(ByteReader& in) {
  const size_t runs = take<uint16_t>(in);
  const Bytes pairs = take(in, runs * 2 * sizeof(uint16_t));
  uint32_t count = 0;
  uint32_t end = 0;
  for (size_t i = 0; i < runs; ++i) {
    const uint32_t first = element<uint16_t>(pairs, 2 * i);
    const uint32_t length = element<uint16_t>(pairs, 2 * i + 1) + 1;
    require_sound(first >= end, "a bitmap's runs overlap or are out of order");
    end = first + length;
    require_sound(end <= kContainerSpan, "a bitmap's run passes the end of its container");
    count += length;
  }
  return count;
}

uint32_t count_bits(Bytes bitset) {
  uint32_t count = 0;
  for (size_t i = 0; i < bitset.size() / sizeof(uint64_t); ++i) {
    count += std::popcount(element<uint64_t>(bitset, i));
  }
  return count;
}

void check_array(Bytes array) {
  for (size_t i = 1; i < array.size() / sizeof(uint16_t); ++i) {
    require_sound(element<uint16_t>(array, i - 1) < element<uint16_t>(array, i),
                  "a bitmap's offsets repeat or are out of order");
  }
}

void check_contents(ByteReader& in, bool has_runs, Container& container) {
  if (!has_runs && container.count <= kMaxArrayCount) {
    container.array = take(in, container.count * sizeof(uint16_t));
    check_array(container.array);
    return;
  }
  if (!has_runs) {
    container.bitset = take(in, kContainerSpan / 8);
  }
  require_sound(container.count == (has_runs ? count_runs(in) : count_bits(container.bitset)),
                "a bitmap's container does not hold as many offsets as its header says");
}

}  // namespace

std::vector<Container> check_portable_format(Bytes bytes, const Poll& poll) {
  ByteReader in(bytes);
  const auto cookie = take<uint32_t>(in);
  const bool with_runs = static_cast<uint16_t>(cookie) == kCookieWithRuns;
  require_sound(with_runs || cookie == kCookieWithoutRuns,
                "a bitmap does not begin with a Roaring cookie");
  const size_t size = with_runs ? (cookie >> 16) + 1 : take<uint32_t>(in);
  require_sound(size <= kMaxContainers, "a bitmap claims more than 65536 containers");
  const bool with_positions = !with_runs || size >= kMinContainersWithPositions;
  const Bytes run_flags = take(in, with_runs ? (size + 7) / 8 : 0);
  const Bytes headers = take(in, size * 2 * sizeof(uint16_t));
  const Bytes positions = take(in, with_positions ? size * sizeof(uint32_t) : 0);

  std::vector<Container> containers(size);
  for (size_t i = 0; i < size; ++i) {
    poll();
    Container& container = containers[i];
    container.key = element<uint16_t>(headers, 2 * i);
    container.count = element<uint16_t>(headers, 2 * i + 1) + 1;
    require_sound(i == 0 || containers[i - 1].key < container.key,
                  "a bitmap's containers repeat or are out of order");
    require_sound(
        !with_positions || element<uint32_t>(positions, i) == bytes.size() - in.rest().size(),
        "a bitmap's container is not where its header says");
    const bool has_runs = with_runs && (element<uint8_t>(run_flags, i / 8) >> (i % 8) & 1) != 0;
    check_contents(in, has_runs, container);
  }
  require_sound(in.rest().empty(), "a bitmap is followed by other bytes");
  return containers;
}

}  // namespace asof
