#include "core/archive/reclaim.h"

#include <algorithm>

namespace asof::archive {
namespace {

constexpr uint64_t kMaxMissingNamed = 1000;  // for one segment, whose size the bucket states

class Needs {
 public:
  void add(Commit commit) {
    spans_.insert({commit.seal, 1});
    for (const StoredSegment& segment : commit.segments) {
      spans_.insert(segment.objects);
    }
    if (!newest_ || commit.seal > newest_->seal) {
      newest_ = std::move(commit);
    }
  }

  void report_missing(const Bucket& bucket, const Report& report) const {
    for (const Span& span : spans_) {
      uint64_t named = 0;
      for (uint64_t sequence = span.first; sequence < span.end() && named < kMaxMissingNamed;
           ++sequence) {
        if (bucket.objects({sequence, 1}).empty()) {
          report(missing_object(object_name(sequence)));
          ++named;
        }
      }
    }
  }

  // Objects after the newest commit may be a run's in progress, as may those that they claim.
  std::vector<uint64_t> unneeded(Bucket& bucket) {
    for (const Footer& footer : bucket.footers_after(newest_)) {
      if (footer.kind != ObjectKind::kClaim) {
        continue;
      }
      if (const auto claim = bucket.find_object(footer.sequence, kMaxObjectSize)) {
        add_claim(claim->entries().front());
      }
    }
    std::vector<uint64_t> sequences;
    auto span = spans_.begin();
    uint64_t needed_until = 0;
    for (const ListedObject& object : bucket.objects({0, newest_ ? newest_->seal : 0})) {
      for (; span != spans_.end() && span->first <= object.sequence; ++span) {
        needed_until = std::max(needed_until, span->end());
      }
      if (object.sequence >= needed_until) {
        sequences.push_back(object.sequence);
      }
    }
    return sequences;
  }

 private:
  void add_claim(Bytes spans) {
    for (; spans.size() >= sizeof(Span); spans.remove_prefix(sizeof(Span))) {
      spans_.insert(load<Span>(spans.data()));
    }
  }

  std::set<Span> spans_;
  std::optional<Commit> newest_;
};

// The older commits may be all that can still be restored.
void require_whole(Bucket& bucket, const Commit& commit) {
  const auto require_sound_footers = [&](Span span) {
    for (uint64_t sequence = span.first; sequence < span.end(); ++sequence) {
      const std::span<const ListedObject> listed = bucket.objects({sequence, 1});
      if (listed.empty()) {
        throw missing_object(object_name(sequence));
      }
      if (!bucket.find_footer(listed.front())) {
        throw overtaken("it is reclaiming too");
      }
    }
  };
  require_sound_footers({commit.seal, 1});
  for (const StoredSegment& segment : commit.segments) {
    if (!bucket.has_whole(segment)) {
      require_sound_footers(segment.objects);
      throw damaged_object(object_name(segment.objects.first),
                           "it or one after it is not the one that its commit names");
    }
  }
}

}  // namespace

std::vector<uint64_t> audit(Bucket& bucket, const std::function<void(const Commit&)>& visit,
                            const Report& report) {
  Needs needs;
  size_t sound = 0;
  for (const CommitId& id : bucket.commits()) {
    despite_damage(report, [&] {
      if (std::optional<Commit> commit = bucket.find_commit(id)) {
        visit(*commit);
        needs.add(std::move(*commit));
        ++sound;
      }
    });
  }
  needs.report_missing(bucket, report);
  std::vector<uint64_t> unneeded;
  if (sound == bucket.commits().size()) {
    despite_damage(report, [&] { unneeded = needs.unneeded(bucket); });
  }
  return unneeded;
}

std::vector<uint64_t> reclaim(Bucket& bucket, int64_t cutoff, const Progress& progress) {
  const auto read = [&](const CommitId& id) {
    std::optional<Commit> commit = bucket.find_commit(id);
    if (!commit) {
      throw overtaken("it is reclaiming too");
    }
    return std::move(*commit);
  };

  Needs needs;
  std::set<CommitId> kept;
  std::set<std::pair<uint64_t, CommitId>> expired;
  std::optional<Commit> newest;
  for (const CommitId& id : bucket.commits()) {
    const Commit commit = read(id);
    if (!newest || commit.seal > newest->seal) {
      newest = commit;
    }
    if (commit.committed_at <= cutoff) {
      expired.emplace(commit.seal, id);
    } else {
      kept.insert(id);
      needs.add(commit);
    }
  }
  if (!newest) {
    return {};
  }
  require_whole(bucket, *newest);
  expired.erase({newest->seal, newest->id});
  for (const auto& [seal, id] : expired) {
    bucket.remove_commit(id);
  }

  // Only a survey made now shows every run that may have found those commits. Once such a run has
  // committed its claim may go, so a new commit calls for another look.
  std::vector<uint64_t> unneeded;
  do {
    bucket.survey();
    for (const CommitId& id : bucket.commits()) {
      if (kept.insert(id).second) {
        needs.add(read(id));
      }
    }
    unneeded = needs.unneeded(bucket);
  } while (bucket.has_new_commit(bucket.list_commits()));
  bucket.tidy();
  bucket.remove_objects(unneeded, progress);
  return unneeded;
}

}  // namespace asof::archive
