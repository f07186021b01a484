// The archive's protocol, over a store in memory that can stop a run, or start another, at any
// step.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "core/archive/reclaim.h"
#include "core/archive/transfer.h"
#include "random.h"

namespace asof::archive {
namespace {

using Kind = ArchiveError::Kind;

struct Killed {};

class SteppedStore final : public ObjectStore {
 public:
  bool create(const std::string& name, Bytes bytes) override {
    before_step();
    return objects.emplace(name, bytes).second;
  }
  std::optional<std::string> read(const std::string& name, uint64_t offset, size_t size) override {
    before_step();
    const auto found = objects.find(name);
    if (found == objects.end()) {
      return std::nullopt;
    }
    return found->second.substr(std::min<size_t>(offset, found->second.size()), size);
  }
  void list(const std::string& folder, const Visit& visit) override {
    before_step();
    for (const auto& [name, bytes] : objects) {
      if (name.starts_with(folder + '/')) {
        visit(Bytes(name).substr(folder.size() + 1), bytes.size());
      }
    }
  }
  void remove(const std::string& name) override {
    before_step();
    objects.erase(name);
    removed.insert(name);
  }

  // Runs `work`, with `interruption` before its step number `step`. False if it had fewer.
  bool interrupt(int step, const std::function<void()>& interruption,
                 const std::function<void()>& work) {
    const std::function<void()> outer = std::exchange(before_step, [&] {
      if (step-- == 0) {
        const std::function<void()> own = std::exchange(before_step, never_cancel);
        interruption();
        before_step = own;
      }
    });
    try {
      work();
    } catch (const Killed&) {
    }
    before_step = outer;
    return step < 0;
  }

  int64_t bytes() const {
    int64_t total = 0;
    for (const auto& [name, object] : objects) {
      total += std::ssize(object);
    }
    return total;
  }

  std::map<std::string, std::string> objects;
  std::set<std::string> removed;
  std::function<void()> before_step = never_cancel;
};

void kill_run() { throw Killed(); }
void ignore_progress(uint64_t /*done*/, uint64_t /*total*/) {}

std::optional<ArchiveError> failure_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const ArchiveError& error) {
    return error;
  }
  return std::nullopt;
}

std::optional<Kind> kind_of_failure(const std::function<void()>& work) {
  const std::optional<ArchiveError> error = failure_of(work);
  return error ? std::optional(error->kind()) : std::nullopt;
}

class Archive : public testing::Test {
 protected:
  using Keys = std::vector<SegmentKey>;

  static std::string page_of(SegmentKey key, uint32_t page) {
    return std::string(bytes_of(key.nonce * 10007 + page));
  }

  // The table's "definition" is its list of segments.
  Commit archive(const Keys& keys, const std::string& table = "t", Origin origin = {},
                 const KnownCommits& known = {}) {
    Contents contents{origin, ++clock_, "tester", {table}, "", {}};
    for (const SegmentKey key : keys) {
      append(contents.tables, key);
      contents.segments.push_back({key, key.pages, [key, page = std::string()](uint32_t n) mutable {
                                     return Bytes(page = page_of(key, n));
                                   }});
    }
    Bucket bucket = surveyed();
    return upload(bucket, known, contents, ignore_progress).commit;
  }

  // The newest commit by default. Checks every page.
  Keys restore(std::optional<CommitId> id = std::nullopt) {
    Bucket bucket = surveyed();
    const std::optional<Commit> commit = id ? bucket.find_commit(*id) : bucket.newest_commit({});
    Keys keys;
    if (!commit) {
      return keys;
    }
    const std::string tables = download_tables(bucket, *commit);
    for (ByteReader in(tables); !in.rest().empty();) {
      const SegmentKey key = keys.emplace_back(in.read<SegmentKey>());
      uint32_t pages = 0;
      download_segment(bucket, *commit, key,
                       [&](Bytes page) { ASSERT_EQ(page, page_of(key, pages++)); });
      EXPECT_EQ(pages, key.pages);
    }
    return keys;
  }

  void reclaim_until(int64_t cutoff) {
    Bucket bucket = surveyed();
    reclaim(bucket, cutoff, ignore_progress);
  }

  Bucket surveyed() {
    Bucket bucket(store_);
    bucket.survey();
    return bucket;
  }

  // Every commit can be restored, and no two have one parent.
  void expect_sound() {
    Bucket bucket = surveyed();
    std::set<CommitId> parents;
    for (const CommitId& id : bucket.commits()) {
      const std::optional<Commit> commit = bucket.find_commit(id);
      if (commit && !store_.removed.contains(commit_name(id))) {
        ASSERT_NO_THROW(restore(id));
        EXPECT_TRUE(parents.insert(commit->parent).second);
      }
    }
  }

  static constexpr SegmentKey kLarge{1, 2 * kPagesPerObject + 5};
  static constexpr SegmentKey kSmall{2, 3};
  static constexpr SegmentKey kOther{3, 7};

  SteppedStore store_;
  int64_t clock_ = 0;
};

TEST_F(Archive, UploadsOnlyWhatIsLackingAndCountsIt) {
  const Commit first = archive({kLarge, kSmall, kSmall});
  EXPECT_EQ(first.objects_written, 5);
  EXPECT_EQ(first.bytes_written, store_.bytes());
  const Commit second = archive({kLarge, kOther});
  EXPECT_EQ(second.parent, first.id);
  EXPECT_EQ(second.objects_written, 2);
  EXPECT_EQ(first.bytes_written + second.bytes_written, store_.bytes());
  EXPECT_EQ(restore(), (Keys{kLarge, kOther}));
  EXPECT_EQ(restore(first.id), (Keys{kLarge, kSmall, kSmall}));

  reclaim_until(clock_);
  EXPECT_EQ(store_.bytes(), second.bytes_held);
  EXPECT_EQ(restore(), (Keys{kLarge, kOther}));
}

TEST_F(Archive, ReusesSegmentsOfOlderCommitsAndOfKilledRuns) {
  archive({kLarge}, "a");
  archive({kSmall}, "b");
  EXPECT_EQ(archive({kLarge}, "a").objects_written, 2);  // the claim and the seal

  const SegmentKey fresh{4, kPagesPerObject + 1};
  const size_t before = store_.objects.size();
  store_.before_step = [&] { store_.objects.size() == before + 2 ? kill_run() : void(); };
  EXPECT_THROW(archive({fresh}, "a"), Killed);
  store_.before_step = never_cancel;
  EXPECT_EQ(archive({fresh}, "a").objects_written, 1);
  expect_sound();
}

TEST_F(Archive, SurvivesAKillAtEveryStep) {
  archive({kSmall, kOther});
  const auto start = store_.objects;
  const auto work = [&] {
    archive({kLarge, kSmall});
    reclaim_until(clock_);
  };
  for (int step = 0; store_.interrupt(step, kill_run, work); ++step) {
    const Keys restored = restore();
    EXPECT_TRUE(restored == (Keys{kSmall, kOther}) || restored == (Keys{kLarge, kSmall}));
    expect_sound();
    const Commit last = archive({kLarge, kSmall});
    expect_sound();
    reclaim_until(clock_);
    EXPECT_EQ(store_.bytes(), last.bytes_held);
    store_.objects = start;
    store_.removed.clear();
  }
}

TEST_F(Archive, ReclaimingNeverFailsARunInProgress) {
  archive({kLarge}, "a");
  archive({kSmall}, "b");
  const auto start = store_.objects;
  const auto reclaim_all = [&] { reclaim_until(clock_); };
  const auto write = [&] { archive({kLarge, kSmall, kOther}, "a"); };
  for (const bool archive_is_outer : {true, false}) {
    for (int step = 0; archive_is_outer ? store_.interrupt(step, reclaim_all, write)
                                        : store_.interrupt(step, write, reclaim_all);
         ++step) {
      EXPECT_EQ(restore(), (Keys{kLarge, kSmall, kOther}));
      store_.objects = start;
    }
    store_.objects = start;
  }
}

TEST_F(Archive, ReclaimingSparesWhatAClaimNamedEvenIfTheClaimGoes) {
  const Commit lender = archive({kLarge}, "a");
  archive({kSmall}, "b");
  // A run that borrows has sealed, and then the lender's commit has been dropped.
  const Commit borrower = archive({kLarge}, "a");
  store_.objects.erase(commit_name(borrower.id));
  store_.objects.erase(commit_name(lender.id));
  const auto start = store_.objects;
  const auto reclaim_none = [&] { reclaim_until(0); };
  const auto finish_and_reclaim = [&] {
    store_.objects[commit_name(borrower.id)] = borrower.encode();
    reclaim_none();
  };
  for (int step = 0; store_.interrupt(step, finish_and_reclaim, reclaim_none); ++step) {
    EXPECT_EQ(restore(), Keys{kLarge});
    store_.objects = start;
  }
}

TEST_F(Archive, RandomRunsInsideEachOtherDoNoDamage) {
  test::Random random;
  int overtaken_runs = 0;
  int commits = 0;
  const std::function<void(int)> run = [&](int depth) {
    Keys keys;
    for (size_t count = random.below(4); count > 0; --count) {
      const uint64_t nonce = random.below(8);
      keys.push_back({nonce, nonce + 1});
    }
    const auto work = [&] {
      const std::optional<Kind> failure = kind_of_failure([&] {
        if (random.one_in(3)) {
          reclaim_until(clock_ - random.between(0, 4));
          return;
        }
        const Commit commit = archive(keys, random.one_of({"a", "b", "c"}));
        const std::string name = commit_name(commit.id);
        EXPECT_TRUE(store_.objects.contains(name) || store_.removed.contains(name));
        ++commits;
      });
      overtaken_runs += failure ? 1 : 0;
      EXPECT_EQ(failure.value_or(Kind::kOvertaken), Kind::kOvertaken);
    };
    const auto interruption = [&] {
      for (size_t others = depth < 2 ? random.below(4) : 0; others > 0; --others) {
        run(depth + 1);
      }
      random.one_in(4) ? kill_run() : void();
    };
    store_.interrupt(static_cast<int>(random.below(20)), interruption, work);
  };
  for (int round = 0; round < 1500 && !HasFailure(); ++round) {
    run(0);
    expect_sound();
  }
  EXPECT_GT(overtaken_runs, 100);
  EXPECT_GT(commits, 500);
}

TEST_F(Archive, RefusesToFollowAnotherDatabasesCommitUnseen) {
  const Commit first = archive({kSmall});
  const auto before = store_.objects;
  const Origin clone{.system = 1};
  EXPECT_EQ(kind_of_failure([&] { archive({kOther}, "t", clone); }), Kind::kForeign);
  EXPECT_EQ(store_.objects, before);
  archive({kOther}, "t", clone, {{first.id, {first.seal, {}}}});
  EXPECT_EQ(kind_of_failure([&] { archive({kSmall}); }), Kind::kForeign);
}

TEST_F(Archive, NamesTheObjectForAnyFlippedBitOrMissingByte) {
  const CommitId id = archive({kSmall, kOther}).id;
  for (const auto& [name, sound] : std::map(store_.objects)) {
    const auto expect_named = [&, &name = name](Kind kind) {
      const ArchiveError error = failure_of([&] { restore(); }).value_or(overtaken(""));
      EXPECT_EQ(error.kind(), kind);
      EXPECT_NE(Bytes(error.what()).find(name), Bytes::npos) << error.what();
    };
    for (size_t byte = 0; byte < sound.size(); ++byte) {
      (store_.objects[name] = sound)[byte] ^= static_cast<char>(1 << byte % 8);
      expect_named(Kind::kDamaged);
      store_.objects[name] = sound.substr(0, byte);
      expect_named(Kind::kDamaged);
    }
    if (name != commit_name(id)) {
      store_.objects.erase(name);
      expect_named(Kind::kMissing);
    }
    store_.objects[name] = sound;
  }
}

TEST_F(Archive, DistrustsACommitThatMatchesItsName) {
  const std::string sound = archive({kSmall, kOther}).encode();
  const auto start = store_.objects;
  int refused = 0;
  for (size_t byte = 0; byte < sound.size(); ++byte) {
    std::string forged = sound;
    forged[byte] = static_cast<char>(~forged[byte]);
    store_.objects = start;
    store_.objects[commit_name(sha256(forged))] = forged;
    refused += failure_of([&] { restore(sha256(forged)); }) ? 1 : 0;
    failure_of([&] {
      Bucket bucket = surveyed();
      audit(
          bucket, [](const Commit&) {}, [](const ArchiveError&) {});
    });
  }
  EXPECT_GT(refused, 100);

  Commit newer;
  newer.format = kArchiveFormat + 1;
  EXPECT_EQ(kind_of_failure([&] { Commit::decode(newer.encode(), sha256(newer.encode())); }),
            Kind::kNewerFormat);
}

TEST_F(Archive, KeepsOlderCommitsWhileTheNewestIsBrokenAndHealsIt) {
  const Commit first = archive({kSmall});
  const Commit second = archive({kOther});
  store_.objects.erase(object_name(second.segments[0].objects.first));
  EXPECT_EQ(kind_of_failure([&] { reclaim_until(clock_); }), Kind::kMissing);
  EXPECT_EQ(restore(first.id), Keys{kSmall});
  EXPECT_EQ(archive({kOther}).objects_written, 2);
  reclaim_until(clock_);
  EXPECT_EQ(restore(), Keys{kOther});
}

TEST(DirectoryStore, CreatesOnceReadsRangesAndTidies) {
  const std::string root = testing::TempDir() + "asof_store_" + std::to_string(::getpid());
  const auto store = open_directory(Location::parse("file://" + root + "/a b/"), never_cancel);
  const auto listed = [&] {
    std::map<std::string, uint64_t> files;
    store->list("objects",
                [&](std::string_view file, uint64_t size) { files.emplace(file, size); });
    return files;
  };
  EXPECT_TRUE(listed().empty());
  EXPECT_TRUE(store->create("objects/1", "abcdef"));
  EXPECT_FALSE(store->create("objects/1", "other"));
  EXPECT_EQ(store->read("objects/1", 2, 3), "cde");
  EXPECT_EQ(store->read("objects/1", 4, 100), "ef");
  EXPECT_EQ(store->read("objects/1", 9, 1), "");
  EXPECT_EQ(store->read("objects/2", 0, 1), std::nullopt);

  for (const char* file : {"1.partial-7", "2.partial-7"}) {
    std::ofstream(root + "/a b/objects/" + file) << 'x';
  }
  store->tidy("objects");
  EXPECT_EQ(listed(), (std::map<std::string, uint64_t>{{"1", 6}, {"2.partial-7", 1}}));
  store->remove("objects/1");
  store->remove("objects/1");
  EXPECT_EQ(listed().size(), 1);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace asof::archive
