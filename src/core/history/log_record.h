// A table's log holds a record for each write or rewind, under its sequence number, and a manifest,
// under its generation negated. Each is
//
//   RecordHeader, the body, an XXH3 checksum of both
//
// A write's body is its segment's descriptor, and a rewind's is its checkpoint. A manifest's is the
// count of rewinds (8 bytes), the count of open intervals (4 bytes), the intervals, and for each
// segment its cut (8 bytes), its descriptor's size (4 bytes) and the descriptor.
#pragma once

#include "core/segment/descriptor.h"

namespace asof {

constexpr uint32_t kLogFormat = 1;

enum class RecordKind : uint32_t { kWrite = 1, kManifest = 2, kRewind = 3 };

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
  struct Listed {
    Bytes descriptor;
    int64_t cut = kHighest;  // rewinds have hidden its rows after this checkpoint

    bool operator==(const Listed&) const = default;
  };
  // The sequence numbers under which the log may still have writes: those in flight when the
  // manifest was made, and all later ones. They rise, and no segment's last write is among them.
  std::vector<Interval> open = {{1, kHighest}};
  std::vector<Listed> segments;
  int64_t rewinds = 0;  // that it has taken over
};

std::string encode_write(const Descriptor& segment, int64_t replaces_from);
std::string encode_rewind(int64_t checkpoint);
std::string encode_manifest(const Manifest& manifest, uint64_t nonce);

// The results borrow from the record.
Bytes decode_write(Bytes record);
int64_t decode_rewind(Bytes record);
Manifest decode_manifest(Bytes record);

}  // namespace asof
