#include "core/history/log_record.h"

namespace asof {
namespace {

std::string seal(RecordHeader header, Bytes body) {
  header.size = sizeof header + body.size() + kChecksumSize;
  std::string record;
  record.reserve(header.size);
  append(record, header);
  record.append(body);
  append(record, hash_bytes(record));
  return record;
}

Bytes body_of(Bytes record, RecordKind kind) {
  const RecordHeader header = RecordHeader::of(record);
  const Bytes summed = record.substr(0, record.size() - kChecksumSize);
  require_sound(summed.size() >= sizeof header &&
                    load<uint64_t>(summed.data() + summed.size()) == hash_bytes(summed),
                "a log record fails its checksum");
  require_sound(header.kind == kind, "a log record is of the wrong kind");
  return summed.substr(sizeof header);
}

}  // namespace

RecordHeader RecordHeader::of(Bytes record) {
  require_format("a log record", ByteReader(record).read<uint32_t>(), kLogFormat);
  return ByteReader(record).read<RecordHeader>();
}

std::string encode_write(const Descriptor& segment, int64_t replaces_from) {
  return seal({.kind = RecordKind::kWrite, .nonce = segment.nonce, .replaces_from = replaces_from},
              segment.encode());
}

std::string encode_manifest(const Manifest& manifest, uint64_t nonce) {
  std::string body;
  append(body, manifest.rewinds);
  append(body, static_cast<uint32_t>(manifest.open.size()));
  for (const Interval& interval : manifest.open) {
    append(body, interval);
  }
  for (const Manifest::Listed& segment : manifest.segments) {
    append(body, segment.cut);
    append_sized(body, segment.descriptor);
  }
  return seal({.kind = RecordKind::kManifest, .nonce = nonce}, body);
}

Bytes decode_write(Bytes record) { return body_of(record, RecordKind::kWrite); }

std::string encode_rewind(int64_t checkpoint) {
  return seal({.kind = RecordKind::kRewind}, bytes_of(checkpoint));
}

int64_t decode_rewind(Bytes record) {
  return ByteReader(body_of(record, RecordKind::kRewind)).read<int64_t>();
}

Manifest decode_manifest(Bytes record) {
  ByteReader in(body_of(record, RecordKind::kManifest));
  Manifest manifest{{}, {}, in.read<int64_t>()};
  int64_t previous = 0;
  for (auto count = in.read<uint32_t>(); count > 0; --count) {
    const Interval open = manifest.open.emplace_back(in.read<Interval>());
    require_sound(previous < open.min && !open.empty(), "a manifest is out of order");
    previous = open.max;
  }
  require_sound(previous == kHighest, "a manifest is out of order");
  while (!in.rest().empty()) {
    const auto cut = in.read<int64_t>();
    manifest.segments.push_back({in.read_sized(), cut});
  }
  return manifest;
}

}  // namespace asof
