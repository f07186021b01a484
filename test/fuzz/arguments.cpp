// What callers and sources hand over: bitmaps, lines of COPY, connection strings, URLs, and a
// followed table's stored shape. An input's first byte picks the parser.
#include "core/archive/format.h"
#include "core/archive/store.h"
#include "core/overlay/bitmap.h"
#include "core/replication/copy_line.h"
#include "core/replication/passwords.h"
#include "core/replication/table_shape.h"
#include "targets.h"

namespace asof::fuzz {
namespace {

enum Parser : char { kBitmap, kCopyLine, kPasswords, kNames, kShape, kParsers };

// Whatever is accepted must be a set: rising, as large as it says, and with the right ranks.
void check_bitmap(Bytes bytes) {
  constexpr uint64_t kMostVisited = 1 << 17;
  const Bitmap bitmap = Bitmap::parse(bytes);
  EXPECT_EQ(Bitmap::parse(bitmap.serialize()).count(), bitmap.count());
  if (bitmap.count() > kMostVisited) {
    return;
  }
  uint64_t rank = 0;
  int64_t previous = -1;
  bitmap.for_each_batch([&](std::span<const uint32_t> offsets) {
    EXPECT_TRUE(std::ranges::adjacent_find(offsets, std::greater_equal()) == offsets.end());
    for (size_t i = 0; i < offsets.size(); i += 1 + offsets.size() / 64) {
      const int64_t before = i > 0 ? offsets[i - 1] : previous;
      EXPECT_LT(before, offsets[i]);
      EXPECT_EQ(bitmap.rank(offsets[i]), rank + i);
      EXPECT_TRUE(before + 1 == offsets[i] || !bitmap.contains(offsets[i] - 1));
    }
    previous = offsets.empty() ? previous : offsets.back();
    rank += offsets.size();
  });
  EXPECT_EQ(rank, bitmap.count());
}

void check_copy_line(Bytes bytes) {
  std::vector<char> line(bytes.begin(), bytes.end());
  std::vector<const char*> fields;
  split_copy_line(line, fields);
  for (const char* field : fields) {
    EXPECT_TRUE(field == nullptr || std::strlen(field) < line.size());
  }
}

void check_passwords(Bytes bytes) {
  calls_with_connection_string(bytes);
  find_password(bytes);
  std::vector<char> text(bytes.size() + 1);
  bytes.copy(text.data(), bytes.size());
  mask_passwords(text.data());
  EXPECT_LE(std::strlen(text.data()), bytes.size());
}

void check_names(Bytes bytes) {
  using namespace archive;
  if (const std::optional<uint64_t> sequence = parse_object_name(bytes)) {
    EXPECT_TRUE(object_name(*sequence).ends_with(bytes));
  } else if (const std::optional<CommitId> id = parse_commit_name(bytes)) {
    EXPECT_EQ(to_hex(*id), bytes);
  } else if (bytes.starts_with('h')) {
    EXPECT_EQ(Endpoint::parse(bytes).host.find_first_of("/@?# "), Bytes::npos);
  } else {
    EXPECT_EQ(Location::parse(bytes).bucket.find('/'), Bytes::npos);
  }
}

void check_shape(Bytes bytes) {
  const std::string stored = TableShape::parse(bytes).serialize();
  EXPECT_EQ(TableShape::parse(stored).serialize(), stored);
}

// Each stride gives another kind of container.
std::string bitmap_seed(std::initializer_list<std::pair<uint32_t, uint32_t>> strides_and_counts) {
  std::vector<uint32_t> offsets;
  uint32_t first = 0;
  for (const auto& [stride, count] : strides_and_counts) {
    for (uint32_t i = 0; i < count; ++i) {
      offsets.push_back(first + i * stride);
    }
    first += 1U << 17;
  }
  return static_cast<char>(kBitmap) + Bitmap::of(offsets).serialize();
}

class ArgumentsTarget final : public Target {
 public:
  std::vector<std::string> seeds() override {
    TableShape shape;
    shape.name = "orders";
    shape.columns.emplace_back().type_marks = {1, 2};
    shape.foreign_keys.emplace_back();
    shape.parts.emplace_back();
    const auto seed = [](char parser, const std::string& bytes) { return parser + bytes; };
    return {bitmap_seed({}),
            bitmap_seed({{7, 9}, {3, 2}}),
            bitmap_seed({{1, 500}, {9, 4}}),
            bitmap_seed({{3, 5000}}),
            bitmap_seed({{1, 70000}, {5, 3}, {1, 40}, {2, 2}}),
            seed(kCopyLine, "a\\tb\t\\N\t\\\\\n"),
            seed(kPasswords, "CALL asof.follow('j', 'host=db password = ''a\\''b'' user=u', 'p')"),
            seed(kPasswords, "postgresql://user:secret@db/shop?password=other"),
            seed(kNames, "00000000000000000042"),
            seed(kNames, std::string(64, 'a')),
            seed(kNames, "https://[::1]:9000/"),
            seed(kNames, "http://store.test"),
            seed(kNames, "s3://bucket/a/b/"),
            seed(kNames, "file:///srv/vault"),
            seed(kShape, shape.serialize())};
  }

  void run(Bytes input) override {
    constexpr std::array kChecks = {check_bitmap, check_copy_line, check_passwords, check_names,
                                    check_shape};
    static_assert(kChecks.size() == kParsers);
    try {
      if (!input.empty()) {
        kChecks[static_cast<uint8_t>(input[0]) % kParsers](input.substr(1));
      }
    } catch (const Error&) {
    } catch (const archive::ArchiveError&) {
    }
  }
};

}  // namespace

std::unique_ptr<Target> arguments_target() { return std::make_unique<ArgumentsTarget>(); }

}  // namespace asof::fuzz
