// Objects, seals, claims and commits. An input replaces one of those in a sound bucket, and gets
// the checksums or the name that its bytes call for.
#include <zlib.h>

#include "core/archive/reclaim.h"
#include "core/archive/transfer.h"
#include "targets.h"

namespace asof::fuzz {
namespace {

using namespace archive;

using Objects = std::map<std::string, std::string>;

class MapStore final : public ObjectStore {
 public:
  bool create(const std::string& name, Bytes bytes) override {
    return objects.emplace(name, bytes).second;
  }
  std::optional<std::string> read(const std::string& name, uint64_t offset, size_t size) override {
    return objects.contains(name)
               ? std::optional(objects[name].substr(std::min(offset, objects[name].size()), size))
               : std::nullopt;
  }
  void list(const std::string& folder, const Visit& visit) override {
    for (auto at = objects.lower_bound(folder); at != objects.upper_bound(folder + '~'); ++at) {
      visit(Bytes(at->first).substr(folder.size() + 1), at->second.size());
    }
  }
  void remove(const std::string& name) override { objects.erase(name); }

  Objects objects;
};

void ignore_progress(uint64_t /*done*/, uint64_t /*total*/) {}

Commit commit_segments(ObjectStore& store, int64_t time, std::initializer_list<uint64_t> nonces) {
  Contents contents{{1, 1, 1}, time, "actor", {"one", "two"}, "tables", {}};
  for (const uint64_t nonce : nonces) {
    contents.segments.push_back({{nonce, nonce}, 4 * nonce, [](uint32_t) { return "page"; }});
  }
  Bucket bucket(store);
  bucket.survey();
  return upload(bucket, {}, contents, ignore_progress).commit;
}

void restore_newest(Bucket& bucket) {
  const std::optional<Commit> newest = bucket.newest_commit({});
  bucket.unpublished_commit(newest);
  if (newest) {
    download_tables(bucket, *newest);
    for (const StoredSegment& segment : newest->segments) {
      uint64_t pages = 0;
      download_segment(bucket, *newest, segment.key, [&](Bytes) { ++pages; });
      EXPECT_EQ(pages, segment.key.pages);
    }
  }
}

std::string with_checksums(Bytes object) {
  const auto crc = [](Bytes bytes) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  if (object.size() < sizeof(Footer)) {
    return std::string(object);
  }
  const Bytes body = object.substr(0, object.size() - sizeof(Footer));
  auto footer = load<Footer>(object.data() + body.size());
  footer.body_size = body.size();
  footer.body_crc = crc(body);
  footer.crc = crc(bytes_of(footer).substr(0, sizeof footer - sizeof footer.crc));
  return std::string(body).append(bytes_of(footer));
}

class ArchiveTarget final : public Target {
 public:
  // The last run claims a segment of the first, and its commit is not yet published.
  ArchiveTarget() {
    MapStore store;
    commit_segments(store, 1, {1, 2});
    commit_segments(store, 2, {2, 3});
    store.remove(commit_name(commit_segments(store, 3, {1, 4}).id));
    sound_ = store.objects;
  }

  std::vector<std::string> seeds() override {
    std::vector<std::string> inputs;
    char part = 0;
    for (const auto& [name, bytes] : sound_) {
      for (char work = 0; work < kKindsOfWork; ++work) {
        EXPECT_TRUE(is_accepted(inputs.emplace_back(std::string{work, part} + bytes)))
            << "a seed is refused";
      }
      ++part;
    }
    return inputs;
  }

  void run(Bytes input) override {
    if (input.size() >= 2) {
      is_accepted(input);
    }
  }

 private:
  static constexpr char kKindsOfWork = 4;

  bool is_accepted(Bytes input) const {
    MapStore store;
    store.objects = sound_;
    auto part = store.objects.extract(
        std::next(store.objects.begin(), static_cast<uint8_t>(input[1]) % std::ssize(sound_)));
    const Bytes bytes = input.substr(2);
    if (part.key().starts_with(kCommitFolder)) {
      store.create(commit_name(sha256(bytes)), bytes);
    } else {
      store.create(part.key(), with_checksums(bytes));
    }

    try {
      Bucket bucket(store);
      bucket.survey();
      switch (static_cast<uint8_t>(input[0]) % kKindsOfWork) {
        case 0:
          restore_newest(bucket);
          break;
        case 1:
          audit(
              bucket, [](const Commit&) {}, [](const ArchiveError&) {});
          break;
        case 2:
          reclaim(bucket, 2, ignore_progress);
          break;
        default:
          commit_segments(store, 4, {1, 3, 5});
      }
      return true;
    } catch (const ArchiveError&) {
      return false;
    }
  }

  Objects sound_;
};

}  // namespace

std::unique_ptr<Target> archive_target() { return std::make_unique<ArchiveTarget>(); }

}  // namespace asof::fuzz
