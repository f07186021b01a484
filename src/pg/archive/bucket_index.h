// A database's copies of what a bucket lists: the commit index `commits` and the object catalog
// `objects`, in a schema named after the server. Nothing is deleted from a bucket on their word.
//
// They belong to the schema's owner, and every statement on them runs as that role. So all users
// of the server can keep them current, and none runs another's triggers with their own rights.
#pragma once

#include "core/archive/bucket.h"
#include "pg/archive/options.h"
#include "pg/jobs/statements.h"

namespace asof::pg {

class BucketIndex {
 public:
  // Creates what is missing.
  explicit BucketIndex(const ArchiveServer& server);

  // Whoever changes the copies holds this until the transaction ends.
  static void lock(const ArchiveServer& server);
  static bool try_lock(const ArchiveServer& server);

  archive::KnownCommits known_commits() const;

  // These bring the copies to the bucket's survey, and warn of damage that they meet.
  void rebuild(archive::Bucket& bucket, const archive::Progress& progress);
  // Reads only what is new.
  void update(archive::Bucket& bucket, const archive::Progress& progress);
  // Raises their regions' watermarks over these objects, which no commit needs.
  void mark_obsolete(const std::vector<uint64_t>& sequences);
  // Only takes out what the bucket no longer has.
  void forget_removed(const archive::Bucket& bucket);

 private:
  Oid find_schema() const;
  // False if it does not exist. Throws if it is not this archive's.
  bool has_table(const char* name) const;
  void create_table(const char* name, const char* function);
  std::string comment_on(const char* table) const;
  TextRows run(const std::string& sql, const std::vector<Text>& arguments = {}) const;
  std::vector<uint64_t> known_objects() const;
  void add_commit(const archive::Commit& commit);
  void add_objects(archive::Bucket& bucket, const archive::Progress& progress);

  std::string schema_;
  std::string commits_;
  std::string objects_;
  Oid owner_ = InvalidOid;
  bool is_new_ = false;
};

void warn_of(const archive::ArchiveError& damage);

}  // namespace asof::pg
