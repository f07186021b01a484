#include "core/history/log_record.h"

#include <algorithm>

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

void append_descriptors(std::string& body, const std::vector<Bytes>& descriptors) {
  append(body, static_cast<uint32_t>(descriptors.size()));
  for (const Bytes descriptor : descriptors) {
    append_sized(body, descriptor);
  }
}

std::vector<Bytes> read_descriptors(ByteReader& in) {
  std::vector<Bytes> descriptors;
  for (auto count = in.read<uint32_t>(); count > 0; --count) {
    descriptors.push_back(in.read_sized());
  }
  return descriptors;
}

}  // namespace

void Trimming::include(const Trimming& other) {
  rewinds = static_cast<int64_t>(static_cast<uint64_t>(rewinds) + other.rewinds);
  horizon = std::max(horizon, other.horizon);
  pruned_to = std::max(pruned_to, other.pruned_to);
}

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
  append(body, manifest.trimming);
  append_counted(body, manifest.open);
  append_descriptors(body, manifest.overlays);
  for (const Manifest::Listed& segment : manifest.segments) {
    append(body, segment.cut);
    append_sized(body, segment.descriptor);
  }
  return seal({.kind = RecordKind::kManifest, .nonce = nonce}, body);
}

Bytes decode_write(Bytes record) { return body_of(record, RecordKind::kWrite); }

std::string encode_change(const Change& change, uint64_t nonce, int64_t replaces_from) {
  std::string body;
  append(body, change.trimming);
  append(body, change.cut);
  append_descriptors(body, change.overlays);
  return seal({.kind = RecordKind::kChange, .nonce = nonce, .replaces_from = replaces_from}, body);
}

Change decode_change(Bytes record) {
  ByteReader in(body_of(record, RecordKind::kChange));
  return {in.read<Trimming>(), in.read<int64_t>(), read_descriptors(in)};
}

Manifest decode_manifest(Bytes record) {
  ByteReader in(body_of(record, RecordKind::kManifest));
  Manifest manifest;
  manifest.trimming = in.read<Trimming>();
  manifest.open = in.read_counted<Interval>();
  manifest.overlays = read_descriptors(in);
  int64_t previous = 0;
  for (const Interval open : manifest.open) {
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
