#include "pg/archive/bucket_index.h"

#include "core/archive/reclaim.h"
#include "pg/schema/catalog.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_class_d.h"
#include "catalog/pg_foreign_server_d.h"
#include "commands/comment.h"
#include "mb/pg_wchar.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

using archive::Bucket;
using archive::CommitId;

constexpr const char* kCommits = "commits";
constexpr const char* kObjects = "objects";

LOCKTAG lock_tag(const ArchiveServer& server) {
  // Not the server's own lock, which is sub-object 0.
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ForeignServerRelationId, server.oid, 1);
  return tag;
}

bool take_lock(const ArchiveServer& server, bool wait) {
  const LOCKTAG tag = lock_tag(server);
  return call([&] {
    const bool taken = LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
    AcceptInvalidationMessages();
    return taken;
  });
}

CommitId commit_id_in(Datum value, bool null) {
  CommitId id{};
  const bytea* bytes = null ? nullptr : call([&] { return DatumGetByteaPP(value); });
  if (bytes != nullptr && VARSIZE_ANY_EXHDR(bytes) == id.size()) {
    std::memcpy(id.data(), VARDATA_ANY(bytes), id.size());
  }
  return id;
}

// Null if the bucket's bytes are not text in this database.
Text as_text(const std::string& bytes) {
  return call([&] { return pg_verifymbstr(bytes.data(), bytes.size(), true); }) ? Text(bytes)
                                                                                : std::nullopt;
}

}  // namespace

void warn_of(const archive::ArchiveError& damage) {
  const bool is_missing = damage.kind() == archive::ArchiveError::Kind::kMissing;
  call([&] {
    ereport(WARNING, errcode(is_missing ? ERRCODE_UNDEFINED_FILE : ERRCODE_DATA_CORRUPTED),
            errmsg_internal("%s", damage.what()));
  });
}

void BucketIndex::lock(const ArchiveServer& server) { take_lock(server, true); }
bool BucketIndex::try_lock(const ArchiveServer& server) { return take_lock(server, false); }

BucketIndex::BucketIndex(const ArchiveServer& server)
    : schema_(server.name),
      commits_(sql_name(schema_, kCommits)),
      objects_(sql_name(schema_, kObjects)) {
  if (!OidIsValid(find_schema())) {
    lock(server);
  }
  if (!OidIsValid(find_schema())) {
    run_sql("CREATE SCHEMA " + sql_name(schema_));
  }
  const TextRows owners =
      run_sql("SELECT nspowner FROM pg_namespace WHERE nspname = $1", {schema_});
  if (owners.empty()) {
    throw SqlError(
        ERRCODE_T_R_SERIALIZATION_FAILURE,
        "could not serialize access due to the creation of schema " + pg::quoted(schema_))
        .hint("Try again.");
  }
  owner_ = std::stoul(owners[0][0].value_or("0"));
  if (!has_table(kCommits) || !has_table(kObjects)) {
    lock(server);
    create_table(kCommits, "asof.create_commit_index");
    create_table(kObjects, "asof.create_object_catalog");
  }
}

Oid BucketIndex::find_schema() const {
  return call([&] { return get_namespace_oid(schema_.c_str(), true); });
}

std::string BucketIndex::comment_on(const char* table) const {
  return std::string("the ") + table + " of the archive " + pg::quoted(schema_);
}

bool BucketIndex::has_table(const char* name) const {
  const Oid schema = find_schema();
  const Oid relid = call([&] { return get_relname_relid(name, schema); });
  if (!OidIsValid(relid)) {
    return false;
  }
  call([&] { LockRelationOid(relid, AccessShareLock); });
  if (call([&] { return get_relname_relid(name, schema); }) != relid) {
    return has_table(name);
  }
  // The comment tells it from, say, the commit index of a job with the server's name.
  const char* comment = call([&] { return GetComment(relid, RelationRelationId, 0); });
  if (relation_owner(relid) != owner_ || comment == nullptr || comment != comment_on(name)) {
    throw SqlError(ERRCODE_DUPLICATE_TABLE,
                   "relation " + sql_name(schema_, name) + " is not the archive's")
        .detail("The archive's has its schema's owner, and the comment that it was made with.")
        .hint("Rename the server or the relation. If it is the archive's after all, drop it.");
  }
  return true;
}

void BucketIndex::create_table(const char* name, const char* function) {
  if (has_table(name)) {
    return;
  }
  if (run_sql("SELECT has_schema_privilege($1, 'CREATE')", {schema_})[0][0] != "t") {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                   "permission denied to create " + sql_name(schema_, name))
        .hint("An archive's first use takes CREATE on the schema with the server's name.");
  }
  const std::string table = sql_name(schema_, name);
  run(std::string("SELECT ") + function + "($1)", {table});
  run("COMMENT ON FOREIGN TABLE " + table + " IS " + sql_literal(comment_on(name)));
  is_new_ = true;
}

TextRows BucketIndex::run(const std::string& sql, const std::vector<Text>& arguments) const {
  TextRows rows;
  as_user(owner_, [&] { rows = run_sql(sql, arguments); });
  return rows;
}

archive::KnownCommits BucketIndex::known_commits() const {
  archive::KnownCommits known;
  as_user(owner_, [&] {
    for_each_row(
        "SELECT id::bytea, coalesce(checkpoint, 0)::bigint, parents[1]::bytea FROM " + commits_,
        nullptr, [&](std::span<Datum> values, std::span<bool> nulls) {
          known[commit_id_in(values[0], nulls[0])] = {DatumGetUInt64(values[1]),
                                                      commit_id_in(values[2], nulls[2])};
        });
  });
  return known;
}

std::vector<uint64_t> BucketIndex::known_objects() const {
  std::vector<uint64_t> known;
  as_user(owner_, [&] {
    for_each_row("SELECT object_seq::bigint FROM " + objects_, nullptr,
                 [&](std::span<Datum> values, std::span<bool> /*nulls*/) {
                   known.push_back(DatumGetUInt64(values[0]));
                 });
  });
  std::ranges::sort(known);
  return known;
}

void BucketIndex::add_commit(const archive::Commit& commit) {
  run("INSERT INTO " + commits_ +
          " (id, parents, committed_at, checkpoint, operations, raw_bytes, stored_bytes, label,"
          "  actor)"
          " VALUES (decode($1, 'hex'), array_remove(ARRAY[decode($2, 'hex')], NULL),"
          "   timestamptz 'epoch' + ($3 || ' microseconds')::interval, $4::bigint, $5::bigint,"
          "   $6::bigint, $7::bigint, $8, $9)",
      {archive::to_hex(commit.id),
       commit.has_parent() ? Text(archive::to_hex(commit.parent)) : std::nullopt,
       std::to_string(commit.committed_at), std::to_string(commit.seal),
       std::to_string(commit.objects_written), std::to_string(commit.bytes_held),
       std::to_string(commit.bytes_written), as_text(joined(commit.table_names, std::identity())),
       as_text(commit.actor)});
}

void BucketIndex::add_objects(Bucket& bucket, const archive::Progress& progress) {
  const std::vector<uint64_t> known = known_objects();
  uint64_t done = 0;
  for (const archive::ListedObject& object : bucket.objects()) {
    progress(done++, bucket.objects().size());
    std::optional<archive::Footer> footer;
    if (!std::ranges::binary_search(known, object.sequence)) {
      archive::despite_damage(warn_of, [&] { footer = bucket.find_footer(object); });
    }
    if (footer) {
      run("SELECT asof.insert_object($1::regclass, $2::numeric,"
          "  ARRAY[ROW($3, $4, $5, $6, 0, $7, $8)::asof.footer_entry])",
          {objects_, std::to_string(object.sequence), std::to_string(footer->region),
           std::to_string(footer->entry_id(1)),
           std::to_string(footer->entry_id(footer->entry_count)),
           std::to_string(footer->entry_count), std::to_string(footer->body_size),
           std::to_string(footer->body_crc)});
    }
  }
}

void BucketIndex::mark_obsolete(const std::vector<uint64_t>& sequences) {
  for (const uint64_t sequence : sequences) {
    run("SELECT asof.obsolete($1::regclass, region_id, max_entry_id) FROM " + objects_ +
            " WHERE object_seq = $2::numeric",
        {objects_, std::to_string(sequence)});
  }
}

void BucketIndex::rebuild(Bucket& bucket, const archive::Progress& progress) {
  run("TRUNCATE " + commits_ + ", " + objects_);
  const std::vector<uint64_t> obsolete = archive::audit(
      bucket, [&](const archive::Commit& commit) { add_commit(commit); }, warn_of);
  add_objects(bucket, progress);
  mark_obsolete(obsolete);
}

void BucketIndex::update(Bucket& bucket, const archive::Progress& progress) {
  const archive::KnownCommits known = known_commits();
  const auto newest =
      std::ranges::max_element(known, {}, [](const auto& commit) { return commit.second.seal; });
  // Otherwise the url may have changed, or the bucket been emptied, and numbers mean other objects.
  if (is_new_ || newest == known.end() || !bucket.commits().contains(newest->first)) {
    rebuild(bucket, progress);
    return;
  }
  forget_removed(bucket);
  for (const CommitId& id : bucket.commits()) {
    archive::despite_damage(warn_of, [&] {
      if (const auto commit = known.contains(id) ? std::nullopt : bucket.find_commit(id)) {
        add_commit(*commit);
      }
    });
  }
  add_objects(bucket, progress);
}

void BucketIndex::forget_removed(const Bucket& bucket) {
  for (const auto& [id, commit] : known_commits()) {
    if (!bucket.commits().contains(id)) {
      run("DELETE FROM " + commits_ + " WHERE id = decode($1, 'hex')", {archive::to_hex(id)});
    }
  }
  for (const uint64_t sequence : known_objects()) {
    if (bucket.objects({sequence, 1}).empty()) {
      run("SELECT asof.remove_object($1::regclass, $2::numeric)",
          {objects_, std::to_string(sequence)});
    }
  }
}

}  // namespace asof::pg
