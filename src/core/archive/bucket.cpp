#include "core/archive/bucket.h"

#include <algorithm>

namespace asof::archive {
namespace {

constexpr int kMaxSurveys = 10;
// Far above what the largest table needs, so that a listing cannot exhaust the memory.
constexpr size_t kMaxObjects = 16 << 20;
constexpr size_t kMaxCommits = 2 << 20;
constexpr size_t kMaxRememberedFooters = 64 << 10;

void require_listable(size_t count, size_t limit, const char* what) {
  if (count > limit) {
    throw ArchiveError(ArchiveError::Kind::kLimit,
                       "the bucket has more than " + std::to_string(limit) + ' ' + what);
  }
}

}  // namespace

ArchiveError overtaken(const std::string& how) {
  return {ArchiveError::Kind::kOvertaken, "another run is using the bucket: " + how};
}

void despite_damage(const Report& report, const std::function<void()>& work) {
  try {
    work();
  } catch (const ArchiveError& error) {
    if (error.kind() != ArchiveError::Kind::kDamaged) {
      throw;
    }
    report(error);
  }
}

std::set<CommitId> Bucket::list_commits() {
  std::set<CommitId> ids;
  store_.list(kCommitFolder, [&](std::string_view file, uint64_t /*size*/) {
    if (const std::optional<CommitId> id = parse_commit_name(file)) {
      ids.insert(*id);
      require_listable(ids.size(), kMaxCommits, "commits");
    }
  });
  return ids;
}

bool Bucket::has_new_commit(const std::set<CommitId>& listed) const {
  return !std::ranges::includes(commits_, listed);
}

void Bucket::survey() {
  commits_ = list_commits();
  for (int surveys = 0; surveys < kMaxSurveys; ++surveys) {
    objects_.clear();
    store_.list(kObjectFolder, [&](std::string_view file, uint64_t size) {
      if (const std::optional<uint64_t> sequence = parse_object_name(file)) {
        objects_.push_back({*sequence, size});
        require_listable(objects_.size(), kMaxObjects, "objects");
      }
    });
    std::ranges::sort(objects_, {}, &ListedObject::sequence);
    const auto is_same = [](ListedObject a, ListedObject b) { return a.sequence == b.sequence; };
    objects_.erase(std::unique(objects_.begin(), objects_.end(), is_same), objects_.end());
    std::set<CommitId> again = list_commits();
    if (!has_new_commit(again)) {
      return;
    }
    commits_ = std::move(again);
  }
  throw overtaken("it adds commits faster than they can be listed");
}

std::span<const ListedObject> Bucket::objects(Span span) const {
  return {std::ranges::lower_bound(objects_, span.first, {}, &ListedObject::sequence),
          std::ranges::lower_bound(objects_, span.end(), {}, &ListedObject::sequence)};
}

std::span<const ListedObject> Bucket::objects_after(const std::optional<Commit>& newest) const {
  return objects({newest ? newest->seal + 1 : 0, kSequenceLimit});
}

bool Bucket::has_whole(const StoredSegment& segment) const {
  uint64_t bytes = 0;
  for (const ListedObject& object : objects(segment.objects)) {
    bytes += object.size;
  }
  return objects(segment.objects).size() == segment.objects.count && bytes == segment.bytes;
}

std::optional<Commit> Bucket::find_commit(const CommitId& id) {
  const std::optional<std::string> bytes = store_.read(commit_name(id), 0, kMaxCommitSize + 1);
  return bytes ? std::optional(Commit::decode(*bytes, id)) : std::nullopt;
}

std::optional<Footer> Bucket::find_footer(ListedObject object) {
  if (const auto found = footers_.find(object.sequence); found != footers_.end()) {
    return found->second;
  }
  if (object.size > kMaxObjectSize) {
    throw damaged_object(object_name(object.sequence), "it is too large");
  }
  const std::optional<std::string> tail =
      store_.read(object_name(object.sequence),
                  object.size - std::min<uint64_t>(object.size, sizeof(Footer)), sizeof(Footer));
  if (!tail) {
    return std::nullopt;
  }
  const Footer footer = Footer::decode(*tail, object.sequence, object.size);
  if (footers_.size() < kMaxRememberedFooters) {
    footers_.emplace(object.sequence, footer);
  }
  return footer;
}

std::unique_ptr<Object> Bucket::find_object(uint64_t sequence, size_t max_size) {
  std::optional<std::string> bytes = store_.read(object_name(sequence), 0, max_size + 1);
  if (!bytes) {
    return nullptr;
  }
  if (bytes->size() > max_size) {
    throw damaged_object(object_name(sequence), "it is too large");
  }
  return std::make_unique<Object>(std::move(*bytes), sequence);
}

std::optional<Commit> Bucket::newest_commit(const KnownCommits& known) {
  std::vector<CommitId> candidates;
  std::set<CommitId> parents;
  const KnownCommits::value_type* newest_known = nullptr;
  for (const CommitId& id : commits_) {
    const auto found = known.find(id);
    if (found == known.end()) {
      candidates.push_back(id);
      continue;
    }
    parents.insert(found->second.parent);
    if (newest_known == nullptr || found->second.seal > newest_known->second.seal) {
      newest_known = &*found;
    }
  }
  if (newest_known != nullptr) {
    candidates.push_back(newest_known->first);
  }

  std::optional<Commit> newest;
  std::map<CommitId, ArchiveError> damaged;
  bool some_vanished = false;
  for (const CommitId& id : candidates) {
    std::optional<Commit> commit;
    despite_damage([&](const ArchiveError& error) { damaged.emplace(id, error); },
                   [&] { some_vanished |= !(commit = find_commit(id)); });
    if (commit) {
      parents.insert(commit->parent);
      if (!newest || commit->seal > newest->seal) {
        newest = std::move(commit);
      }
    }
  }
  for (const auto& [id, error] : damaged) {
    if (!parents.contains(id)) {
      throw error;
    }
  }
  // The newest commit is reclaimed only once there is a newer.
  if (some_vanished && has_new_commit(list_commits())) {
    throw overtaken("it replaced the commits while they were being read");
  }
  return newest;
}

std::vector<Footer> Bucket::footers_after(const std::optional<Commit>& newest) {
  std::vector<Footer> footers;
  for (const ListedObject& object : objects_after(newest)) {
    despite_damage([](const ArchiveError& /*no commit needs it*/) {},
                   [&] {
                     if (const std::optional<Footer> footer = find_footer(object)) {
                       footers.push_back(*footer);
                     }
                   });
  }
  return footers;
}

std::optional<Commit> Bucket::unpublished_commit(const std::optional<Commit>& newest) {
  std::optional<Commit> found;
  for (const Footer& footer : footers_after(newest)) {
    if (footer.kind != ObjectKind::kSeal || found) {
      continue;
    }
    despite_damage([](const ArchiveError& /*its run counts as unfinished*/) {},
                   [&] {
                     const std::unique_ptr<Object> seal =
                         find_object(footer.sequence, kMaxObjectSize);
                     if (!seal) {
                       throw overtaken("it has replaced the newest commit");
                     }
                     const Bytes bytes = seal->entries().front();
                     Commit commit = Commit::decode(bytes, sha256(bytes));
                     if (commit.seal == footer.sequence &&
                         commit.parent == (newest ? newest->id : CommitId{})) {
                       found = std::move(commit);
                     }
                   });
  }
  return found;
}

void Bucket::add_object(ObjectBuilder& builder, Footer& footer) {
  if (footer.sequence >= kSequenceLimit) {
    throw ArchiveError(ArchiveError::Kind::kLimit, "the bucket has run out of object numbers");
  }
  const std::string name = object_name(footer.sequence);
  if (!store_.create(name, builder.finish(footer))) {
    throw overtaken("it created \"" + name + "\" first");
  }
  objects_.push_back({footer.sequence, footer.object_size()});
  if (footers_.size() < kMaxRememberedFooters) {
    footers_.emplace(footer.sequence, footer);
  }
}

void Bucket::add_commit(const Commit& commit) {
  // If the name is taken, it is by the same bytes.
  store_.create(commit_name(commit.id), commit.encode());
  // Another run may have published it, and reclaimed it since.
  if (!store_.read(object_name(commit.seal), 0, 1)) {
    store_.remove(commit_name(commit.id));
    throw overtaken("it has replaced this run's commit");
  }
  commits_.insert(commit.id);
}

void Bucket::remove_commit(const CommitId& id) {
  store_.remove(commit_name(id));
  commits_.erase(id);
}

void Bucket::remove_objects(const std::vector<uint64_t>& sequences, const Progress& progress) {
  for (size_t i = 0; i < sequences.size(); ++i) {
    progress(i, sequences.size());
    // Downwards, so that a commit whose seal remains has all its objects.
    store_.remove(object_name(sequences[sequences.size() - 1 - i]));
  }
  std::erase_if(objects_, [&](const ListedObject& object) {
    return std::ranges::binary_search(sequences, object.sequence);
  });
}

void Bucket::tidy() {
  store_.tidy(kObjectFolder);
  store_.tidy(kCommitFolder);
}

}  // namespace asof::archive
