#include "core/archive/transfer.h"

#include <algorithm>

namespace asof::archive {
namespace {

// Whether `footer` goes on from the first `pages` pages of the segment.
bool continues(const Footer& footer, const StoredSegment& segment, uint64_t pages) {
  return footer.kind == ObjectKind::kPages && footer.segment == segment.key &&
         footer.region == segment.objects.first && footer.first_page == pages;
}

std::unique_ptr<Object> needed_object(Bucket& bucket, uint64_t sequence, size_t max_size) {
  std::unique_ptr<Object> object = bucket.find_object(sequence, max_size);
  if (!object) {
    throw missing_object(object_name(sequence));
  }
  return object;
}

class Upload {
 public:
  Upload(Bucket& bucket, const Contents& contents) : bucket_(bucket), contents_(contents) {
    for (const SegmentSource& segment : contents.segments) {
      lacking_.emplace(segment.key, &segment);
    }
  }

  Uploaded run(const KnownCommits& known, const Progress& progress) {
    find_parent(known);
    const std::span<const ListedObject> unfinished = bucket_.objects_after(parent_);
    next_ = !unfinished.empty() ? unfinished.back().sequence + 1 : parent_ ? parent_->seal + 1 : 0;

    // Reclaiming spares the newest commit's objects and all after them, so these need no claim.
    if (parent_) {
      reuse(parent_->segments);
    }
    reuse(unfinished_segments());
    borrow_from_ancestors();
    write_segments(progress);
    seal();
    publish();
    bucket_.tidy();
    return {commit_, abandoned_objects()};
  }

 private:
  void find_parent(const KnownCommits& known) {
    parent_ = bucket_.newest_commit(known);
    require_own_line(known);
    while (std::optional<Commit> sealed = bucket_.unpublished_commit(parent_)) {
      bucket_.add_commit(*sealed);
      parent_ = std::move(sealed);
    }
    require_own_line(known);
  }

  void require_own_line(const KnownCommits& known) const {
    if (parent_ && !may_extend(parent_, contents_.origin, known)) {
      throw ArchiveError(
          ArchiveError::Kind::kForeign,
          "another database wrote the newest commit, \"" + commit_name(parent_->id) + '"');
    }
  }

  bool is_useful(const StoredSegment& segment) const {
    return lacking_.contains(segment.key) && bucket_.has_whole(segment);
  }

  void reuse(const std::vector<StoredSegment>& segments) {
    for (const StoredSegment& segment : segments) {
      if (is_useful(segment)) {
        lacking_.erase(segment.key);
        commit_.segments.push_back(segment);
      }
    }
  }

  // Those that interrupted runs uploaded to the end.
  std::vector<StoredSegment> unfinished_segments() {
    std::vector<StoredSegment> whole;
    StoredSegment segment;
    uint64_t pages = 0;
    for (const Footer& footer : bucket_.footers_after(parent_)) {
      if (footer.region == footer.sequence) {
        segment = {footer.segment, {footer.sequence, 0}, 0};
        pages = 0;
      }
      if (footer.sequence == segment.objects.end() && continues(footer, segment, pages)) {
        ++segment.objects.count;
        segment.bytes += footer.object_size();
        pages += footer.entry_count;
        if (pages == segment.key.pages) {
          whole.push_back(segment);
        }
      }
    }
    return whole;
  }

  // For each table that the parent lacks, what the last commit that had it can offer.
  std::map<CommitId, std::vector<StoredSegment>> offers_of_ancestors() {
    std::map<CommitId, std::vector<StoredSegment>> offers;
    std::set<std::string> sought(contents_.table_names.begin(), contents_.table_names.end());
    for (std::optional<Commit> commit = parent_; commit && !lacking_.empty();) {
      size_t found = 0;
      for (const std::string& name : commit->table_names) {
        found += sought.erase(name);
      }
      for (const StoredSegment& segment : commit->segments) {
        if (found > 0 && is_useful(segment)) {
          offers[commit->id].push_back(segment);
        }
      }
      const CommitId parent = commit->parent;
      commit.reset();
      if (!sought.empty() && bucket_.commits().contains(parent)) {
        despite_damage([](const ArchiveError& /*it has nothing to offer*/) {},
                       [&] { commit = bucket_.find_commit(parent); });
      }
    }
    return offers;
  }

  // Reclaiming deletes commits and then looks for claims. This makes its claim and then looks for
  // the commits, so one of the two sees what the other has done.
  void borrow_from_ancestors() {
    const std::map<CommitId, std::vector<StoredSegment>> offers = offers_of_ancestors();
    if (offers.empty()) {
      return;
    }
    std::string spans;
    for (const auto& [id, segments] : offers) {
      for (const StoredSegment& segment : segments) {
        append(spans, segment.objects);
      }
    }
    builder_.add(spans);
    write_object({.region = next_, .kind = ObjectKind::kClaim});
    const std::set<CommitId> kept = bucket_.list_commits();
    for (const auto& [id, segments] : offers) {
      if (kept.contains(id)) {
        reuse(segments);
      }
    }
  }

  uint64_t write_object(Footer footer) {
    footer.sequence = next_++;
    bucket_.add_object(builder_, footer);
    ++commit_.objects_written;
    commit_.bytes_written += static_cast<int64_t>(footer.object_size());
    return footer.object_size();
  }

  // Segments do not share objects, so that none keeps a dead one's bytes in the bucket.
  void write_segments(const Progress& progress) {
    uint64_t total = 0;
    for (const auto& [key, source] : lacking_) {
      total += source->bytes;
    }
    uint64_t done = 0;
    for (const auto& [key, source] : lacking_) {
      StoredSegment stored{key, {next_, 0}, 0};
      for (uint32_t page = 0; page < key.pages; ++stored.objects.count) {
        progress(done + std::min(stored.bytes, source->bytes), total);
        const Footer footer{.region = stored.objects.first, .segment = key, .first_page = page};
        for (; page < key.pages && page - footer.first_page < kPagesPerObject; ++page) {
          builder_.add(source->read_page(page));
        }
        stored.bytes += write_object(footer);
      }
      done += source->bytes;
      commit_.segments.push_back(stored);
    }
  }

  void seal() {
    commit_.seal = next_;
    commit_.parent = parent_ ? parent_->id : CommitId{};
    commit_.committed_at = contents_.taken_at;
    commit_.origin = contents_.origin;
    commit_.tables_digest = sha256(contents_.tables);
    commit_.actor = contents_.actor;
    commit_.table_names = contents_.table_names;
    std::ranges::sort(commit_.segments, {}, &StoredSegment::key);

    const int64_t commit_size = std::ssize(commit_.encode());
    const int64_t seal_size = commit_size + std::ssize(contents_.tables) +
                              static_cast<int64_t>(2 * sizeof(uint32_t) + sizeof(Footer));
    ++commit_.objects_written;
    commit_.bytes_written += seal_size + commit_size;
    commit_.bytes_held = seal_size + commit_size;
    for (const StoredSegment& segment : commit_.segments) {
      commit_.bytes_held += static_cast<int64_t>(segment.bytes);
    }
    const std::string bytes = commit_.encode();
    commit_.id = sha256(bytes);
    builder_.add(bytes);
    builder_.add(contents_.tables);
    Footer footer{.sequence = next_, .region = next_, .kind = ObjectKind::kSeal};
    bucket_.add_object(builder_, footer);
  }

  // A run that was overtaken long ago may have met only numbers that reclaiming had freed again.
  void publish() {
    const std::set<CommitId> listed = bucket_.list_commits();
    if (!listed.contains(commit_.id) && bucket_.has_new_commit(listed)) {
      throw overtaken("it committed first");
    }
    bucket_.add_commit(commit_);
  }

  std::vector<uint64_t> abandoned_objects() const {
    std::map<uint64_t, uint64_t> ends = {{commit_.seal, commit_.seal + 1}};
    for (const StoredSegment& segment : commit_.segments) {
      ends.emplace(segment.objects.first, segment.objects.end());
    }
    std::vector<uint64_t> abandoned;
    for (const ListedObject& object : bucket_.objects_after(parent_)) {
      const auto next = ends.upper_bound(object.sequence);
      if (next == ends.begin() || std::prev(next)->second <= object.sequence) {
        abandoned.push_back(object.sequence);
      }
    }
    return abandoned;
  }

  Bucket& bucket_;
  const Contents& contents_;
  std::map<SegmentKey, const SegmentSource*> lacking_;
  std::optional<Commit> parent_;
  uint64_t next_ = 0;
  ObjectBuilder builder_;
  Commit commit_;
};

}  // namespace

bool may_extend(const std::optional<Commit>& newest, Origin origin, const KnownCommits& known) {
  return !newest || newest->origin == origin || known.contains(newest->id);
}

Uploaded upload(Bucket& bucket, const KnownCommits& known, const Contents& contents,
                const Progress& progress) {
  return Upload(bucket, contents).run(known, progress);
}

std::string download_tables(Bucket& bucket, const Commit& commit) {
  const std::unique_ptr<Object> seal = needed_object(bucket, commit.seal, kMaxObjectSize);
  if (seal->footer().kind != ObjectKind::kSeal ||
      sha256(seal->entries().back()) != commit.tables_digest) {
    throw damaged_object(object_name(commit.seal), "it is not the one that its commit names");
  }
  return std::string(seal->entries().back());
}

void download_segment(Bucket& bucket, const Commit& commit, SegmentKey key,
                      const std::function<void(Bytes page)>& add_page) {
  const StoredSegment* segment = commit.find(key);
  if (segment == nullptr) {
    throw damaged_object(commit_name(commit.id), "it lacks a segment of one of its tables");
  }
  uint64_t pages = 0;
  for (uint64_t sequence = segment->objects.first; sequence < segment->objects.end(); ++sequence) {
    const std::unique_ptr<Object> object = needed_object(bucket, sequence, kMaxPagesObjectSize);
    const bool fits = continues(object->footer(), *segment, pages);
    pages += object->entries().size();
    if (!fits || (pages == key.pages) != (sequence + 1 == segment->objects.end())) {
      throw damaged_object(object_name(sequence), "it is not the one that its commit names");
    }
    try {
      std::ranges::for_each(object->entries(), add_page);
    } catch (const Error& error) {
      throw damaged_object(object_name(sequence), error.what());
    }
  }
}

}  // namespace asof::archive
