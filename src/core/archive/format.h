// What a bucket holds, which docs/archive-format.md describes too:
//
//   objects/<20 digits>   entries, each its size (4 bytes) and its bytes; then a Footer
//   commits/<SHA-256>     a CommitHeader; the actor, the count of tables and their names, each
//                         after its size; then a StoredSegment for each segment
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/archive/error.h"
#include "core/base/bytes.h"

namespace asof::archive {

constexpr uint32_t kArchiveFormat = 1;

constexpr const char* kObjectFolder = "objects";
constexpr const char* kCommitFolder = "commits";

// An entry's id is its object's number and then this many bits of position, in 64 bits.
constexpr int kPositionBits = 20;
constexpr uint64_t kSequenceLimit = uint64_t{1} << (64 - kPositionBits);

constexpr uint32_t kPagesPerObject = 2048;
constexpr size_t kMaxPagesObjectSize = 17 << 20;
constexpr size_t kMaxCommitSize = 16 << 20;
constexpr size_t kMaxObjectSize = 256 << 20;

using Digest = std::array<uint8_t, 32>;
using CommitId = Digest;

Digest sha256(Bytes bytes);
std::string to_hex(const Digest& digest);

std::string object_name(uint64_t sequence);
std::string commit_name(const CommitId& id);
// These take a file's name within its folder, and give nothing for one that is not an archive's.
std::optional<uint64_t> parse_object_name(std::string_view file);
std::optional<CommitId> parse_commit_name(std::string_view file);

enum class ObjectKind : uint32_t {
  kPages = 1,  // consecutive pages of one segment of a table
  kSeal = 2,   // ends a run: its commit, and the tables' definitions and manifests
  kClaim = 3,  // begins a run that will name objects of commits before its parent: their Spans
};

// Tells a table's segment from every other.
struct SegmentKey {
  uint64_t nonce = 0;
  uint64_t pages = 0;

  auto operator<=>(const SegmentKey&) const = default;
};

// Consecutive objects.
struct Span {
  uint64_t first = 0;
  uint64_t count = 0;

  uint64_t end() const { return first + count; }
  auto operator<=>(const Span&) const = default;
};

// Every format keeps this size, and the last three fields.
struct Footer {
  uint64_t sequence = 0;
  uint64_t region = 0;  // the first object of the segment; for other kinds, the object itself
  SegmentKey segment{};
  uint32_t first_page = 0;
  ObjectKind kind = ObjectKind::kPages;
  uint32_t entry_count = 0;
  uint32_t body_size = 0;
  uint32_t body_crc = 0;
  uint32_t format = kArchiveFormat;
  std::array<char, 4> magic = {'A', 'S', 'O', 'B'};
  uint32_t crc = 0;  // of the fields above

  uint64_t object_size() const { return body_size + sizeof(Footer); }
  uint64_t entry_id(uint32_t position) const { return sequence << kPositionBits | position; }

  // From the last bytes of object `sequence`, which is `object_size` long.
  static Footer decode(Bytes tail, uint64_t sequence, uint64_t object_size);
};

class ObjectBuilder {
 public:
  void add(Bytes entry);
  // Completes the footer's counts and checksums. The result lasts until the next add().
  Bytes finish(Footer& footer);

 private:
  std::string bytes_;
  uint32_t entries_ = 0;
};

// A whole object, checked.
class Object {
 public:
  Object(std::string bytes, uint64_t sequence);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  const Footer& footer() const { return footer_; }
  const std::vector<Bytes>& entries() const { return entries_; }

 private:
  std::string bytes_;
  Footer footer_;
  std::vector<Bytes> entries_;
};

// A database. A copy of it differs in one of these.
struct Origin {
  uint64_t system = 0;
  uint32_t database = 0;
  uint32_t timeline = 0;

  bool operator==(const Origin&) const = default;
};

struct CommitHeader {
  std::array<char, 4> magic = {'A', 'S', 'O', 'C'};
  uint32_t format = kArchiveFormat;
  uint64_t seal = 0;         // the run's last object, so it orders commits
  CommitId parent{};         // zeros for none
  int64_t committed_at = 0;  // microseconds since 1970, in UTC
  Origin origin;
  Digest tables_digest{};  // of the seal's second entry
  int64_t objects_written = 0;
  int64_t bytes_written = 0;  // with the seal and the commit itself
  int64_t bytes_held = 0;     // of all the objects that it needs
};

struct StoredSegment {
  SegmentKey key;
  Span objects;
  uint64_t bytes = 0;  // of those objects
};

struct Commit : CommitHeader {
  CommitId id{};
  std::string actor;
  std::vector<std::string> table_names;
  std::vector<StoredSegment> segments;  // by key

  bool has_parent() const { return parent != CommitId{}; }
  const StoredSegment* find(SegmentKey key) const;

  std::string encode() const;
  static Commit decode(Bytes bytes, const CommitId& id);
};

}  // namespace asof::archive
