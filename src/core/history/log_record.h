// A table's log holds a record for each write or change, under its sequence number, and a manifest,
// under its generation negated. Each is
//
//   RecordHeader, the body, an XXH3 checksum of both
//
// A write's body is its segment's descriptor. A change's is its Trimming, its cut (8 bytes) and its
// overlays. A manifest's is its Trimming, its open intervals, its overlays, and for each segment
// its cut and its descriptor. Lists begin with their count, and descriptors with their size (4
// bytes).
#pragma once

#include "core/segment/descriptor.h"

namespace asof {

constexpr uint32_t kLogFormat = 1;

enum class RecordKind : uint32_t { kWrite = 1, kManifest = 2, kChange = 3 };

struct RecordHeader {
  uint32_t format = kLogFormat;
  RecordKind kind = RecordKind::kWrite;
  uint64_t nonce = 0;
  uint64_t size = 0;  // of the whole record
  // The sequence numbers from this one up to its own are of records that it replaced.
  // A scan of the log jumps over them, so a transaction's many statements stay cheap.
  int64_t replaces_from = 0;

  // Checks only the format, so that a record already known need not be read whole.
  static RecordHeader of(Bytes record);
};

// What prunes and rewinds have come to.
struct Trimming {
  int64_t rewinds = 0;
  int64_t horizon = kLowest;
  int64_t pruned_to = kLowest;  // below the horizon while `retain` has yet to delete the rows

  void include(const Trimming& other);
  bool operator==(const Trimming&) const = default;
};

// An UPDATE, a DELETE, a prune or a rewind.
struct Change {
  Trimming trimming;
  int64_t cut = kHighest;  // it hides earlier segments' rows after this checkpoint
  std::vector<Bytes> overlays;
};

// What merging has taken over from the log, oldest first.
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
  std::vector<Bytes> overlays;
  Trimming trimming;
};

std::string encode_write(const Descriptor& segment, int64_t replaces_from);
std::string encode_change(const Change& change, uint64_t nonce, int64_t replaces_from);
std::string encode_manifest(const Manifest& manifest, uint64_t nonce);

// The results borrow from the record.
Bytes decode_write(Bytes record);
Change decode_change(Bytes record);
Manifest decode_manifest(Bytes record);

}  // namespace asof
