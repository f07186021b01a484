#include "core/history/log_record.h"

#include "errors.h"
#include "random_table.h"

namespace asof::test {
namespace {

Descriptor tiny_segment() { return RandomTable(profile_named("OneRow")).segments.front(); }

TEST(LogRecord, AWriteComesBack) {
  const Descriptor segment = tiny_segment();
  const std::string record = encode_write(segment, 42);
  const RecordHeader header = RecordHeader::of(Bytes(record).substr(0, sizeof(RecordHeader)));
  EXPECT_EQ(header.nonce, segment.nonce);
  EXPECT_EQ(header.size, record.size());
  EXPECT_EQ(header.replaces_from, 42);
  EXPECT_EQ(Descriptor::decode(decode_write(record)).encode(), segment.encode());
  EXPECT_EQ(error_of([&] { decode_manifest(record); }), Error::Kind::kCorrupt);
}

TEST(LogRecord, AManifestComesBack) {
  const Manifest manifest{
      {{3, 3}, {7, kHighest}}, {{"first"}, {"second", 5}}, {"third"}, {2, 9, 8}};
  const std::string record = encode_manifest(manifest, 9);
  EXPECT_EQ(RecordHeader::of(record).nonce, 9U);
  EXPECT_TRUE(decode_manifest(record).open == manifest.open);
  EXPECT_TRUE(decode_manifest(record).trimming == manifest.trimming);
  EXPECT_TRUE(decode_manifest(record).overlays == manifest.overlays);
  EXPECT_TRUE(decode_manifest(record).segments == manifest.segments);
  EXPECT_EQ(error_of([&] { decode_write(record); }), Error::Kind::kCorrupt);
}

TEST(LogRecord, AChangeComesBack) {
  const Change change{{1, 9, 8}, 12, {"first", "second"}};
  const std::string record = encode_change(change, 7, 42);
  EXPECT_EQ(RecordHeader::of(record).replaces_from, 42);
  EXPECT_TRUE(decode_change(record).trimming == change.trimming);
  EXPECT_EQ(decode_change(record).cut, 12);
  EXPECT_TRUE(decode_change(record).overlays == change.overlays);
}

TEST(LogRecord, AManifestsIntervalsRiseAndEndOpen) {
  using Open = std::vector<Interval>;
  for (const Open& open :
       {Open{}, Open{{1, 5}}, Open{{1, 5}, {5, kHighest}}, Open{{4, 3}, {5, kHighest}}}) {
    const std::string record = encode_manifest({open, {}, {}, {}}, 0);
    EXPECT_EQ(error_of([&] { decode_manifest(record); }), Error::Kind::kCorrupt);
  }
}

TEST(LogRecord, AnyFlippedByteOrLostTailIsRefused) {
  const std::string record = encode_write(tiny_segment(), 0);
  for (size_t i = 0; i < record.size(); ++i) {
    std::string damaged = record;
    damaged[i] ^= 1;
    EXPECT_TRUE(error_of([&] { decode_write(damaged); })) << i;
    EXPECT_EQ(error_of([&] { decode_write(record.substr(0, i)); }), Error::Kind::kCorrupt) << i;
  }
}

// Nothing is known of a newer format but where its version is, so the rest may be missing.
TEST(Formats, ANewerOneIsRefused) {
  const std::string record(bytes_of(kLogFormat + 1));
  EXPECT_EQ(error_of([&] { decode_write(record); }), Error::Kind::kNewerFormat);
  EXPECT_EQ(error_of([&] { decode_manifest(record); }), Error::Kind::kNewerFormat);
  const std::string segment(bytes_of(kSegmentFormat + 1));
  EXPECT_EQ(error_of([&] { Descriptor::decode(segment); }), Error::Kind::kNewerFormat);
}

TEST(Formats, VersionZeroIsCorruption) {
  Descriptor segment = tiny_segment();
  segment.format = 0;
  EXPECT_EQ(error_of([&] { Descriptor::decode(segment.encode()); }), Error::Kind::kCorrupt);
}

}  // namespace
}  // namespace asof::test
