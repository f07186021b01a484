#include "core/segment/packed_array.h"

#include "errors.h"
#include "random.h"

namespace asof::test {
namespace {

void check_round_trip(const ArrayBuilder& builder, const std::vector<int64_t>& values) {
  std::string block = "odd";
  const ArrayHeader header = builder.write(block);
  ASSERT_EQ(block.size(), 3 + builder.packed_size());
  block.append(kArrayPadding, '\xff');
  const PackedArray array(block, bytes_of(header).data(), values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(array[i], values[i]) << "element " << i << " of " << header.bits << " bits";
  }
}

TEST(PackedArray, HoldsEveryWidthAtEveryLength) {
  Random random;
  for (int bits = 1; bits <= 64; ++bits) {
    const uint64_t base = random.next();
    std::vector<int64_t> values(70);
    ArrayBuilder builder;
    for (int64_t& value : values) {
      value = static_cast<int64_t>(base + (random.next() >> (64 - bits)));
      builder.push(value);
    }
    for (; !values.empty(); values.pop_back()) {
      builder.truncate(values.size());
      check_round_trip(builder, values);
    }
  }
}

TEST(PackedArray, OnlySmallEvenStepsTakeNoSpace) {
  for (const int64_t step : {0, 1, 65535, 65536, -1}) {
    const std::vector<int64_t> values{-5, step - 5, 2 * step - 5};
    ArrayBuilder builder;
    for (const int64_t value : values) {
      builder.push(value);
    }
    // A row that does not fit its block is taken back like this.
    builder.push(kHighest);
    builder.truncate(values.size());
    EXPECT_EQ(builder.packed_size() == 0, step >= 0 && step <= 65535) << step;
    check_round_trip(builder, values);
  }
}

TEST(PackedArray, StepsMayWrapAround) {
  ArrayBuilder builder;
  builder.push(kHighest);
  builder.push(kLowest);
  check_round_trip(builder, {kHighest, kLowest});
}

TEST(PackedArray, MustLieInsideItsBlock) {
  const std::string block(8 + kArrayPadding, '\0');
  const auto open = [&](ArrayHeader header, size_t count) {
    return error_of([&] { return PackedArray(block, bytes_of(header).data(), count); });
  };
  EXPECT_EQ(open({0, 0, 0, 8}, 8), std::nullopt);
  EXPECT_EQ(open({0, 0, 0, 8}, 9), Error::Kind::kCorrupt);
  EXPECT_EQ(open({0, UINT32_MAX, 0, 0}, 1), Error::Kind::kCorrupt);
  EXPECT_EQ(open({0, 0, 0, 65}, 1), Error::Kind::kCorrupt);
}

}  // namespace
}  // namespace asof::test
