#include "core/archive/format.h"

#include <openssl/sha.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace asof::archive {
namespace {

constexpr size_t kSequenceDigits = 20;
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr int64_t kYear10000 = 253402300800LL * 1000 * 1000;

static_assert(sizeof(Footer) == 64);

uint32_t crc_of(Bytes bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uint32_t crc_of(const Footer& footer) {
  return crc_of(bytes_of(footer).substr(0, sizeof footer - sizeof footer.crc));
}

void require_known_format(const std::string& name, uint32_t format) {
  if (format > kArchiveFormat) {
    throw ArchiveError(ArchiveError::Kind::kNewerFormat,
                       "object \"" + name + "\" has format version " + std::to_string(format) +
                           ", and this release reads up to " + std::to_string(kArchiveFormat));
  }
}

// Gives the object's name to what `decode` finds wrong with it.
template <class Decode>
auto decoding(const std::string& name, Decode decode) {
  try {
    return decode();
  } catch (const Error& error) {
    throw damaged_object(name, error.what());
  }
}

bool is_consistent(const Footer& footer) {
  if (footer.kind == ObjectKind::kPages) {
    return footer.region <= footer.sequence && footer.entry_count > 0 &&
           footer.entry_count < (1U << kPositionBits) &&
           uint64_t{footer.first_page} + footer.entry_count <= footer.segment.pages;
  }
  return footer.region == footer.sequence &&
         ((footer.kind == ObjectKind::kSeal && footer.entry_count == 2) ||
          (footer.kind == ObjectKind::kClaim && footer.entry_count == 1));
}

void decode_segments(ByteReader& in, Commit& commit) {
  while (!in.rest().empty()) {
    const auto segment = in.read<StoredSegment>();
    const Span& objects = segment.objects;
    require_sound(segment.key.pages <= INT32_MAX && objects.count > 0 &&
                      objects.count <= segment.key.pages && objects.first < commit.seal &&
                      objects.end() <= commit.seal &&
                      segment.bytes <= objects.count * kMaxPagesObjectSize &&
                      (commit.segments.empty() || commit.segments.back().key < segment.key),
                  "it lists an impossible segment");
    commit.segments.push_back(segment);
  }
}

}  // namespace

Digest sha256(Bytes bytes) {
  Digest digest;
  if (SHA256(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.data()) ==
      nullptr) {
    throw std::bad_alloc();
  }
  return digest;
}

std::string to_hex(const Digest& digest) {
  std::string text;
  for (const uint8_t byte : digest) {
    text += {kHexDigits[byte >> 4], kHexDigits[byte & 15]};
  }
  return text;
}

std::string object_name(uint64_t sequence) {
  const std::string digits = std::to_string(sequence);
  return kObjectFolder + ('/' + std::string(kSequenceDigits - digits.size(), '0')) + digits;
}

std::string commit_name(const CommitId& id) { return kCommitFolder + ('/' + to_hex(id)); }

std::optional<uint64_t> parse_object_name(std::string_view file) {
  uint64_t sequence = kSequenceLimit;
  const char* end = file.data() + file.size();
  const bool valid = file.size() == kSequenceDigits &&
                     std::from_chars(file.data(), end, sequence).ptr == end &&
                     sequence < kSequenceLimit;
  return valid ? std::optional(sequence) : std::nullopt;
}

std::optional<CommitId> parse_commit_name(std::string_view file) {
  CommitId id;
  if (file.size() != 2 * id.size() || file.find_first_not_of(kHexDigits) != file.npos) {
    return std::nullopt;
  }
  for (size_t i = 0; i < id.size(); ++i) {
    id[i] = kHexDigits.find(file[2 * i]) << 4 | kHexDigits.find(file[2 * i + 1]);
  }
  return id;
}

Footer Footer::decode(Bytes tail, uint64_t sequence, uint64_t object_size) {
  const std::string name = object_name(sequence);
  return decoding(name, [&] {
    require_sound(tail.size() >= sizeof(Footer), "it is cut short");
    const auto footer = load<Footer>(tail.data() + tail.size() - sizeof(Footer));
    require_sound(footer.magic == Footer().magic, "it does not end in a footer");
    require_sound(footer.crc == crc_of(footer), "its footer fails its checksum");
    require_known_format(name, footer.format);
    require_sound(footer.sequence == sequence, "its footer is another object's");
    require_sound(footer.object_size() == object_size, "its size is not what its footer says");
    require_sound(is_consistent(footer), "its footer is impossible");
    return footer;
  });
}

void ObjectBuilder::add(Bytes entry) {
  if (entries_++ == 0) {
    bytes_.clear();
  }
  append_sized(bytes_, entry);
}

Bytes ObjectBuilder::finish(Footer& footer) {
  if (bytes_.size() + sizeof footer >
      (footer.kind == ObjectKind::kPages ? kMaxPagesObjectSize : kMaxObjectSize)) {
    throw ArchiveError(ArchiveError::Kind::kLimit,
                       "the tables' definitions and manifests take more than 256 MB");
  }
  footer.entry_count = std::exchange(entries_, 0);
  footer.body_size = bytes_.size();
  footer.body_crc = crc_of(bytes_);
  footer.crc = crc_of(footer);
  append(bytes_, footer);
  return bytes_;
}

Object::Object(std::string bytes, uint64_t sequence)
    : bytes_(std::move(bytes)), footer_(Footer::decode(bytes_, sequence, bytes_.size())) {
  decoding(object_name(sequence), [&] {
    ByteReader in(Bytes(bytes_).substr(0, footer_.body_size));
    require_sound(crc_of(in.rest()) == footer_.body_crc, "it fails its checksum");
    while (entries_.size() < footer_.entry_count) {
      entries_.push_back(in.read_sized());
    }
    require_sound(in.rest().empty(), "it has bytes left over");
  });
}

const StoredSegment* Commit::find(SegmentKey key) const {
  const auto found = std::ranges::lower_bound(segments, key, {}, &StoredSegment::key);
  return found != segments.end() && found->key == key ? &*found : nullptr;
}

std::string Commit::encode() const {
  std::string bytes;
  append<CommitHeader>(bytes, *this);
  append_sized(bytes, actor);
  append(bytes, static_cast<uint32_t>(table_names.size()));
  for (const std::string& name : table_names) {
    append_sized(bytes, name);
  }
  for (const StoredSegment& segment : segments) {
    append(bytes, segment);
  }
  if (bytes.size() > kMaxCommitSize) {
    throw ArchiveError(ArchiveError::Kind::kLimit, "the commit would take more than 16 MB");
  }
  return bytes;
}

Commit Commit::decode(Bytes bytes, const CommitId& id) {
  const std::string name = commit_name(id);
  return decoding(name, [&] {
    require_sound(sha256(bytes) == id, "its content does not match its name");
    ByteReader start(bytes);
    require_sound(start.read<decltype(magic)>() == CommitHeader().magic, "it is not a commit");
    require_known_format(name, start.read<uint32_t>());

    ByteReader in(bytes);
    Commit commit{in.read<CommitHeader>(), id, std::string(in.read_sized()), {}, {}};
    require_sound(commit.seal < kSequenceLimit && commit.committed_at >= 0 &&
                      commit.committed_at < kYear10000 && commit.objects_written >= 0 &&
                      commit.bytes_written >= 0 && commit.bytes_held >= 0,
                  "its header is impossible");
    for (auto count = in.read<uint32_t>(); count > 0; --count) {
      require_sound(!commit.table_names.emplace_back(in.read_sized()).empty(),
                    "a table has no name");
    }
    decode_segments(in, commit);
    return commit;
  });
}

}  // namespace asof::archive
