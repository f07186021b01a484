// A bucket as one run sees it: what it listed, and checked reads and writes of that.
//
// Runs agree through the numbers of objects, with no lock to go stale. A run creates objects under
// consecutive numbers after the last that it saw, so of two runs one finds its next number taken
// and stops. Its last object, the seal, has a copy of its commit, which then goes under commits/.
// Whoever finds a seal without its commit publishes that first, so commits form one line.
#pragma once

#include <map>
#include <set>
#include <span>

#include "core/archive/format.h"
#include "core/archive/store.h"

namespace asof::archive {

struct ListedObject {
  uint64_t sequence;
  uint64_t size;
};

// What a database's commit index says of a commit, which saves reading it.
struct KnownCommit {
  uint64_t seal;
  CommitId parent;
};
using KnownCommits = std::map<CommitId, KnownCommit>;

using Report = std::function<void(const ArchiveError&)>;
// Told how much of the work is done. It cancels the work by throwing.
using Progress = std::function<void(uint64_t done, uint64_t total)>;

// Runs `work`, and gives damage that it meets to `report` in place of throwing it.
void despite_damage(const Report& report, const std::function<void()>& work);

class Bucket {
 public:
  explicit Bucket(ObjectStore& store) : store_(store) {}

  // Lists commits and then objects, such that no commit was added in between.
  void survey();
  // Asks the store again.
  std::set<CommitId> list_commits();
  bool has_new_commit(const std::set<CommitId>& listed) const;

  // These show the last survey, and what this run has changed since.
  const std::set<CommitId>& commits() const { return commits_; }
  std::span<const ListedObject> objects(Span span = {0, kSequenceLimit}) const;
  // What unfinished runs have written since `newest`, or are writing.
  std::span<const ListedObject> objects_after(const std::optional<Commit>& newest) const;
  bool has_whole(const StoredSegment& segment) const;

  // These give nothing for what has been deleted since the survey.
  std::optional<Commit> find_commit(const CommitId& id);
  std::optional<Footer> find_footer(ListedObject object);
  std::unique_ptr<Object> find_object(uint64_t sequence, size_t max_size);

  // Damage is an error unless it is plainly in an older commit.
  std::optional<Commit> newest_commit(const KnownCommits& known);
  // The commit after `newest`, if a run sealed one and has not published it.
  std::optional<Commit> unpublished_commit(const std::optional<Commit>& newest);
  // The sound footers of objects_after().
  std::vector<Footer> footers_after(const std::optional<Commit>& newest);

  // Throws if another run has taken the number.
  void add_object(ObjectBuilder& builder, Footer& footer);
  void add_commit(const Commit& commit);
  void remove_commit(const CommitId& id);
  // `sequences` rise.
  void remove_objects(const std::vector<uint64_t>& sequences, const Progress& progress);
  void tidy();

 private:
  ObjectStore& store_;
  std::set<CommitId> commits_;
  std::vector<ListedObject> objects_;  // by sequence
  std::map<uint64_t, Footer> footers_;
};

ArchiveError overtaken(const std::string& how);

}  // namespace asof::archive
