// A table's log holds a record for each write, under its sequence number, and a manifest, under
// its generation negated. Each is
//
//   RecordHeader, the body, an XXH3 checksum of both
//
// A write's body is its segment's descriptor. A manifest's is the count of its open intervals (4
// bytes), the intervals, and its segments' descriptors, each after its size (4 bytes).
#pragma once

#include "core/segment/descriptor.h"

namespace asof {

constexpr uint32_t kLogFormat = 1;

enum class RecordKind : uint32_t { kWrite = 1, kManifest = 2 };

struct RecordHeader {
  uint32_t format = kLogFormat;
  RecordKind kind = RecordKind::kWrite;
  uint64_t nonce = 0;
  uint64_t size = 0;  // of the whole record
  // In a write: the sequence numbers from this one up to its own are of writes that it replaced.
  // A scan of the log jumps over them, so a transaction's many statements stay cheap.
  int64_t replaces_from = 0;

  // Checks only the format, so that a record already known need not be read whole.
  static RecordHeader of(Bytes record);
};

// The segments that merging has taken over from the log, oldest first.
struct Manifest {
  // The sequence numbers under which the log may still have writes: those in flight when the
  // manifest was made, and all later ones. They rise, and no segment's last write is among them.
  std::vector<Interval> open = {{1, kHighest}};
  std::vector<Bytes> segments;  // descriptors
};

std::string encode_write(const Descriptor& segment, int64_t replaces_from);
std::string encode_manifest(const Manifest& manifest, uint64_t nonce);

// The results borrow from the record.
Bytes decode_write(Bytes record);
Manifest decode_manifest(Bytes record);

}  // namespace asof
