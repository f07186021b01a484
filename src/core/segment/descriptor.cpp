#include "core/segment/descriptor.h"

namespace asof {

void require_format(const char* what, uint32_t found, uint32_t current) {
  if (found > current) {
    throw Error(Error::Kind::kNewerFormat,
                std::string(what) + " has format version " + std::to_string(found) +
                    ", and this release reads up to " + std::to_string(current));
  }
  require_sound(found > 0, "a format version is zero");
}

int64_t Sidecar::id() const { return empty() ? 0 : Descriptor::summary_of(descriptor).id; }

bool Descriptor::is_encoded_in(Bytes encoded) const {
  const SegmentSummary other = summary_of(encoded);
  return other.nonce == nonce &&
         ((other.flags & kHasSidecars) != 0 ? decode(encoded).sidecars == sidecars
                                            : sidecars.empty());
}

int64_t Descriptor::bytes() const {
  return page_bytes + static_cast<int64_t>(sizeof(SegmentSummary) +
                                           columns.size() * sizeof(ColumnSpec) + inlined.size());
}

std::string Descriptor::encode() const {
  std::string encoded;
  encoded.reserve(bytes() - page_bytes + sizeof(uint32_t));
  SegmentSummary summary = *this;
  summary.flags = sidecars.empty() ? flags & ~kHasSidecars : flags | kHasSidecars;
  append(encoded, summary);
  append_counted(encoded, columns);
  if ((flags & kIsOverlay) != 0) {
    append(encoded, overlay.target);
    append_counted(encoded, overlay.fields);
  }
  if (!sidecars.empty()) {
    append(encoded, static_cast<uint32_t>(sidecars.size()));
    for (const Sidecar& sidecar : sidecars) {
      append(encoded, sidecar.index);
      append_sized(encoded, sidecar.descriptor);
    }
  }
  return encoded.append(inlined);
}

SegmentSummary Descriptor::summary_of(Bytes encoded) {
  require_format("a segment", ByteReader(encoded).read<uint32_t>(), kSegmentFormat);
  return ByteReader(encoded).read<SegmentSummary>();
}

Descriptor Descriptor::decode(Bytes encoded) {
  Descriptor descriptor{summary_of(encoded), {}, {}, {}};
  ByteReader in(encoded.substr(sizeof(SegmentSummary)));
  descriptor.columns = in.read_counted<ColumnSpec>();
  if ((descriptor.flags & kIsOverlay) != 0) {
    descriptor.overlay = {in.read<uint64_t>(), in.read_counted<OverlaidField>()};
  }
  if ((descriptor.flags & kHasSidecars) != 0) {
    for (auto count = in.read<uint32_t>(); count > 0; --count) {
      descriptor.sidecars.push_back({in.read<uint64_t>(), std::string(in.read_sized())});
    }
  }
  descriptor.inlined = in.rest();
  descriptor.root.hint.buffer = 0;
  // Far above any real table, and low enough for sums over segments not to overflow.
  constexpr int64_t kMaxCount = int64_t{1} << 48;
  for (const int64_t count : {descriptor.rows, descriptor.keys, descriptor.blocks}) {
    require_sound(count > 0 && count < kMaxCount, "a segment's counts are wrong");
  }
  require_sound(descriptor.page_bytes >= 0 && descriptor.page_bytes < kMaxCount,
                "a segment's size is wrong");
  for (const OverlaidField& field : descriptor.overlay.fields) {
    require_sound(field.rows > 0 && field.rows < kMaxCount, "an overlay's counts are wrong");
  }
  return descriptor;
}

}  // namespace asof
