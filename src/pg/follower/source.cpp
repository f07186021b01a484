#include "pg/follower/source.h"

#include <iterator>
#include <sstream>

#include "pg/jobs/statements.h"

extern "C" {
#include "access/htup_details.h"
#include "mb/pg_wchar.h"
}

namespace asof::pg {
namespace {

// Pairs each of the `roots` with itself and its partitions. pg_partition_tree() would wait for
// locks.
constexpr const char* kFamilySql = R"(, family (root, oid, relkind, stamp, path) AS (
  SELECT oid, oid, relkind, 0::bigint, '{}'::oid[] FROM roots
  UNION ALL
  SELECT f.root, c.oid, c.relkind, greatest(f.stamp, i.xmin::text::bigint), f.path || c.oid
  FROM family f JOIN pg_inherits i ON i.inhparent = f.oid JOIN pg_class c ON c.oid = i.inhrelid
  WHERE f.relkind = 'p'
))";

// SourceColumn::type_marks for the types of the `roots`. The subqueries keep it to index scans.
constexpr const char* kTypeMarksSql = R"(, types (atttypid, oid) AS (
  SELECT a.atttypid, a.atttypid
  FROM roots t, LATERAL (SELECT atttypid FROM pg_attribute
                         WHERE attrelid = t.oid AND atttypid >= 16384 OFFSET 0) a
  UNION
  SELECT u.atttypid, part FROM types u, unnest((
    SELECT ARRAY[typbasetype, typelem] || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid) ||
           ARRAY(SELECT rngsubtype FROM pg_range WHERE u.oid IN (rngtypid, rngmultitypid))
    FROM pg_type WHERE oid = u.oid)) part
  WHERE part >= 16384
), marks (atttypid, hashes) AS (
  SELECT u.atttypid, string_agg(hash::text, ' ' ORDER BY hash)
  FROM types u, unnest(ARRAY(
    SELECT concat(oid, ' ', xmin) FROM pg_enum WHERE enumtypid = u.oid
    UNION ALL
    SELECT concat(oid, ARRAY(SELECT attisdropped FROM pg_attribute
                             WHERE attrelid = typrelid ORDER BY attnum))
    FROM pg_type WHERE oid = u.oid AND typtype = 'c')) mark, hashtextextended(mark COLLATE "C", 0) hash
  GROUP BY 1
))";

// Any DDL that matters adds, removes or rewrites one of these rows. It runs before every commit, so
// it avoids pg_get_publication_tables(), which may wait for locks too. A standby's snapshot does
// not list the running transactions.
const std::string kDigestSql = std::string(R"(
WITH RECURSIVE publication AS (
  SELECT xmin, puballtables,
         ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prpubid = b.oid) AS tables,
         ARRAY(SELECT pnnspid FROM pg_publication_namespace WHERE pnpubid = b.oid) AS schemas,
         ARRAY(SELECT oid FROM pg_publication_rel WHERE prpubid = b.oid UNION ALL
               SELECT oid FROM pg_publication_namespace WHERE pnpubid = b.oid) AS entries
  FROM pg_publication b WHERE pubname = $1
), roots AS (
  SELECT c.oid, c.relkind FROM publication b JOIN pg_class c ON c.oid = ANY (b.tables)
  UNION ALL
  SELECT c.oid, c.relkind FROM publication b, pg_class c
  WHERE (SELECT puballtables OR schemas <> '{}' FROM publication)
    AND (b.puballtables OR c.relnamespace = ANY (b.schemas))
    AND c.oid >= 16384 AND c.relkind IN ('r', 'p') AND c.relpersistence = 'p'
    AND c.relnamespace IS DISTINCT FROM (SELECT to_regnamespace('asof_storage')::oid)
))") + kFamilySql + kTypeMarksSql +
                               R"(
SELECT (SELECT count(*) || ' ' || coalesce(sum(hashtextextended(stamp COLLATE "C", 0)), 0) FROM (
          SELECT concat(f.oid, ' ', f.stamp,
                        (SELECT ROW(xmin, relnamespace::regnamespace) FROM pg_class WHERE oid = f.oid),
                        ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = f.oid AND attnum > 0),
                        ARRAY(SELECT xmin FROM pg_index WHERE indrelid = f.oid),
                        ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = f.oid))
          FROM family f
          UNION ALL SELECT hashes FROM marks
          UNION ALL SELECT concat(xmin, entries) FROM publication) stamps (stamp)),
       CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END,
       (extract(epoch FROM clock_timestamp() - '2000-01-01Z') * 1000000)::bigint,
       CASE WHEN pg_is_in_recovery() THEN pg_snapshot_xmin(taken) ELSE pg_snapshot_xmax(taken) END,
       array_to_string(ARRAY(SELECT pg_snapshot_xip(taken)), ' ')
FROM pg_current_snapshot() taken)";

// Gives the query for Source::has_old_row(), unless that would fail or wait. Every transaction
// before a slot's catalog_xmin had finished by the position that it has confirmed.
constexpr const char* kOldRowSql = R"(
SELECT format('SELECT FROM (SELECT xmin, tableoid FROM ONLY %s LIMIT 50000) r'
              ' WHERE tableoid = %s AND age(xmin) > age(%L::xid) LIMIT 1',
              c.oid::regclass, c.oid, s.catalog_xmin)
FROM pg_class c, pg_replication_slots s
WHERE c.oid = $1 AND s.slot_name = $2 AND has_table_privilege(c.oid, 'SELECT')
  AND has_schema_privilege(c.relnamespace, 'USAGE') AND NOT row_security_active(c.oid)
  AND NOT EXISTS (SELECT FROM pg_locks WHERE relation = c.oid AND mode = 'AccessExclusiveLock'))";

// The transactions that hold a lock which mere changes to rows do not take.
constexpr const char* kRunningDdlSql = R"(
SELECT FROM pg_locks GROUP BY virtualtransaction
HAVING bool_or(transactionid = ANY ($1::xid[]))
   AND bool_or(locktype = 'object' OR locktype = 'relation' AND
               mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock', 'SIReadLock')))";

// A row for each table (kind 0), then for each of its columns (1), its parts (2) and the columns of
// its foreign keys (3). It is one statement, for the sake of one snapshot.
//
// ATTACH and DETACH rewrite the row of every column, so a table is `unattached` if one is still as
// the command that made the system columns left it.
const std::string kCatalogSql = std::string(R"(
WITH RECURSIVE roots AS (
  SELECT DISTINCT ON (c.oid) c.oid, n.nspname, c.relname, c.relkind, c.relnatts, c.relreplident,
         c.relnamespace, p.attrs::int2[], p.qual,
         b.oid AS publication, b.xmin AS publication_stamp,
         EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = b.oid AND prrelid = c.oid) AS listed
  FROM pg_publication b, pg_get_publication_tables(b.pubname::text) p
  JOIN pg_class c ON c.oid = p.relid JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE b.pubname = $1 AND n.nspname NOT IN ('asof', 'asof_storage')
))") + kFamilySql + kTypeMarksSql +
                                R"(, keys AS (
  SELECT DISTINCT ON (t.oid) t.oid, (i.indkey::int2[])[0:i.indnkeyatts - 1] AS numbers
  FROM roots t JOIN pg_index i ON i.indrelid = t.oid
  WHERE i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
    AND CASE t.relreplident
          WHEN 'd' THEN i.indisprimary
          WHEN 'i' THEN i.indisreplident
          WHEN 'f' THEN NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = t.oid AND NOT attnotnull
                                    AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]))
        END
  ORDER BY t.oid, i.indisprimary DESC, i.indexrelid
), columns AS (
  SELECT t.oid, a.xmin::text::bigint AS stamp, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attcollation,
         a.attisdropped, t.attrs IS NULL AND a.attgenerated <> '' AND NOT a.attisdropped AS left_out,
         NOT a.attisdropped AND coalesce(a.attnum = ANY (t.attrs), a.attgenerated = '') AS sent
  FROM roots t JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0
), missing AS (
  SELECT f.root AS oid, a.attname, max(array_to_string(a.attmissingval, '')) AS value
  FROM family f JOIN pg_attribute a ON a.attrelid = f.oid WHERE a.atthasmissing GROUP BY 1, 2
), facts AS (
  SELECT oid, bool_and(has_column_privilege(oid, attnum, 'SELECT')) FILTER (WHERE sent) AS readable,
         string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE left_out) AS left_out
  FROM columns GROUP BY oid
), unattached AS (
  SELECT f.root, f.oid, made.xmin::text, made.cmin::text
  FROM family f, LATERAL (SELECT xmin, cmin FROM pg_attribute
                          WHERE attrelid = f.oid AND attnum = -1 OFFSET 0) made
  WHERE EXISTS (SELECT FROM pg_attribute a WHERE attrelid = f.oid AND attnum > 0
                AND a.xmin = made.xmin AND a.cmin = made.cmin OFFSET 0)
), odd AS (
  SELECT DISTINCT t.oid FROM roots t JOIN family f ON f.root = t.oid JOIN pg_class c ON c.oid = f.oid
  WHERE c.relkind <> 'p' AND (c.relpersistence <> 'p' OR
                              c.relreplident <> 'f' AND (c.relreplident = 'i') <> (t.relreplident = 'i'))
)
SELECT t.oid, 0 AS kind, t.relnatts::bigint AS number, t.relname::text, t.nspname::text,
       pg_get_expr(t.qual, t.oid), s.left_out,
       (SELECT concat(t.publication_stamp, ' ', string_agg(mark, ' ' ORDER BY mark) FILTER (WHERE NOT own),
                      '/', string_agg(mark, ' ' ORDER BY mark) FILTER (WHERE own))
        FROM array_append(ARRAY(SELECT pg_partition_ancestors(t.oid)::oid), t.oid) line, LATERAL (
          SELECT oid::text, false FROM pg_publication_rel
          WHERE prpubid = t.publication AND prrelid = ANY (line)
          UNION ALL
          SELECT mark, own FROM pg_publication_namespace n
          JOIN (SELECT xmin, * FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = ANY (line) OFFSET 0) d
            ON d.refclassid = 'pg_namespace'::regclass AND d.refobjid = n.pnnspid,
          LATERAL (VALUES (n.oid::text, false), (d.xmin::text, d.objid = t.oid)) marks (mark, own)
          WHERE n.pnpubid = t.publication
          UNION ALL
          SELECT xmin::text, inhrelid = t.oid FROM pg_inherits WHERE inhrelid = ANY (line)
        ) marks (mark, own)),
       t.relkind = 'p',
       s.readable AND has_schema_privilege(t.relnamespace, 'USAGE') AND NOT row_security_active(t.oid),
       odd.oid IS NOT NULL, t.listed::int::oid,
       EXISTS (SELECT FROM pg_depend d WHERE classid = 'pg_class'::regclass AND objid = t.oid
               AND refclassid = 'pg_namespace'::regclass
               AND d.xmin::text = u.xmin AND d.cmin::text = u.cmin OFFSET 0)::int::bigint
FROM roots t LEFT JOIN facts s USING (oid) LEFT JOIN odd USING (oid)
  LEFT JOIN unattached u ON u.root = t.oid AND u.oid = t.oid
UNION ALL
SELECT c.oid, 1, c.attnum, c.attname, format_type(c.atttypid, c.atttypmod),
       (SELECT l.oid::regcollation::text FROM pg_collation l, pg_type y
        WHERE l.oid = c.attcollation AND l.collisdeterministic AND y.oid = c.atttypid
          AND y.typcollation <> l.oid),
       m.value, h.hashes, c.attnum = ANY (k.numbers), c.sent, c.attisdropped, c.atttypid, c.stamp
FROM columns c LEFT JOIN keys k USING (oid) LEFT JOIN missing m USING (oid, attname)
  LEFT JOIN marks h USING (atttypid)
UNION ALL
SELECT f.root, 2, f.oid::bigint, c.xmin::text, c.reltoastrelid::text, NULL, NULL, NULL,
       (SELECT coalesce(bool_and(step IN (SELECT oid FROM unattached)), true) FROM unnest(f.path) step),
       NULL, NULL, c.relfilenode, f.stamp
FROM family f JOIN pg_class c USING (oid) WHERE f.relkind <> 'p'
UNION ALL
SELECT t.oid, 3, k.oid::bigint * 100 + n, own::text, referenced::text, NULL, NULL, NULL, n = 1, NULL, NULL,
       k.confrelid, NULL
FROM roots t JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'f',
     unnest(k.conkey, k.confkey) WITH ORDINALITY pairs (own, referenced, n)
ORDER BY 1, 2, 3)";

// At the start of a page, the insert position lies past the header, where no record ends.
constexpr const char* kInsertLsnSql = R"(
SELECT CASE WHEN (lsn - '0/0') % current_setting('wal_block_size')::int <= 40
            THEN lsn - (lsn - '0/0') % current_setting('wal_block_size')::int ELSE lsn END
FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                  ELSE pg_current_wal_insert_lsn() END) wal (lsn))";

std::vector<int64_t> numbers_in(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<int64_t>(in), std::istream_iterator<int64_t>()};
}

}  // namespace

Source::Source(const Login& login, std::string publication)
    : connection_(login, Connection::Kind::kPlain), publication_(std::move(publication)) {
  // A wait could be for a lock that queues behind our own copy, a deadlock that nobody would
  // detect.
  const Result row = connection_.query(
      "SET lock_timeout = '10s'; SET plan_cache_mode = force_generic_plan;"
      "SET default_transaction_isolation = 'read committed';"
      "SELECT system_identifier, datname, oid, encoding"
      " FROM pg_control_system(), pg_database WHERE datname = current_database()");
  identity_ = {std::to_string(static_cast<uint64_t>(row.number(0, 0))), row.text(0, 1),
               static_cast<Oid>(row.number(0, 2)), static_cast<int>(row.number(0, 3))};
  if (!PG_VALID_BE_ENCODING(identity_.encoding)) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, "the source's encoding is unknown here");
  }
  connection_.prepare("digest", kDigestSql);
}

std::optional<SlotStatus> Source::slot(const std::string& name) {
  const Result row = connection_.query(
      "SELECT plugin = 'pgoutput' AND database = current_database() AND"
      "       coalesce(wal_status, 'lost') <> 'lost' AND NOT two_phase, confirmed_flush_lsn"
      " FROM pg_replication_slots WHERE slot_name = $1",
      {name});
  return row.rows() > 0 ? std::optional(SlotStatus{row.flag(0, 0), row.lsn(0, 1)}) : std::nullopt;
}

std::string Source::type_name(uint32_t type) {
  const Result row = connection_.query("SELECT format_type(oid, -1) FROM pg_type WHERE oid = $1",
                                       {std::to_string(type)});
  // Whatever a type that has since been dropped was, its values arrive as text.
  return row.rows() > 0 ? row.text(0, 0) : "text";
}

std::optional<Problem> Source::publication_problem() {
  const Result row = connection_.query(
      "SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate"
      " FROM pg_publication WHERE pubname = $1",
      {publication_});
  const std::string subject = "publication " + pg::quoted(publication_);
  if (row.rows() == 0) {
    return Problem{ERRCODE_UNDEFINED_OBJECT, subject + " does not exist at the source",
                   "Run CREATE PUBLICATION " + sql_name(publication_) + " FOR TABLE ... there."};
  }
  if (!row.flag(0, 0)) {
    return Problem{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                   subject + " leaves out some kinds of change",
                   "Run ALTER PUBLICATION " + sql_name(publication_) +
                       " SET (publish = 'insert, update, delete, truncate') at the source."};
  }
  return std::nullopt;
}

bool Source::refresh() {
  const Result row = connection_.execute("digest", {publication_});
  flushed_lsn_ = row.lsn(0, 1);
  time_ = row.number(0, 2);
  const std::vector<int64_t> running = numbers_in(row.text(0, 4));
  snapshot_ = {static_cast<uint32_t>(row.number(0, 3)), {running.begin(), running.end()}};
  if (!digest_.empty() && digest_ == row.text(0, 0)) {
    return false;
  }
  catalog_ = read_catalog();
  if (const std::optional<Problem> problem = publication_problem()) {
    throw problem->error();
  }
  catalog_lsn_ = connection_.query(kInsertLsnSql).lsn(0, 0);
  catalog_time_ = time_;
  digest_ = row.text(0, 0);
  return true;
}

bool Source::is_seen_by(Connection& transaction) {
  // The catalog was read after its digest, and is of that moment only if the digest still holds.
  if (refresh()) {
    return false;
  }
  std::string sql = kDigestSql;
  sql.replace(sql.find("$1"), 2, sql_literal(publication_));
  return transaction.query(sql).text(0, 0) == digest_;
}

bool Source::has_old_row(uint32_t heap, const std::string& slot) {
  const Result sql = connection_.query(kOldRowSql, {std::to_string(heap), slot});
  try {
    return sql.rows() > 0 && connection_.query(sql.text(0, 0)).rows() > 0;
  } catch (const SqlError& error) {
    // It may have been dropped or renamed in between, so the job tries again.
    throw SqlError(ERRCODE_OBJECT_IN_USE, error.what());
  }
}

Catalog Source::read_catalog() {
  const Result rows = connection_.query(kCatalogSql, {publication_});
  Catalog catalog;
  for (int row = 0; row < rows.rows(); ++row) {
    const auto id = [&](int column) { return static_cast<uint32_t>(rows.number(row, column)); };
    const auto text = [&](int column) { return rows.text(row, column); };
    PublishedTable& table = catalog[id(0)];
    TableShape& shape = table.shape;
    const auto number = static_cast<int16_t>(std::min<uint32_t>(id(2), MaxHeapAttributeNumber));
    if (id(1) == 0) {
      shape.oid = id(0);
      shape.last_number = number;
      shape.name = text(3);
      shape.schema = text(4);
      shape.filter = text(5);
      table.left_out = text(6);
      shape.route = text(7).substr(0, text(7).find('/'));
      shape.membership = text(7).substr(shape.route.size());
      shape.partitioned = rows.flag(row, 8);
      table.readable = rows.flag(row, 9);
      table.has_odd_part = rows.flag(row, 10);
      shape.listed = id(11) != 0;
      table.is_unmoved = id(12) != 0;
    } else if (id(1) == 1) {
      shape.columns.push_back({.number = number,
                               .name = text(3),
                               .type = id(11),
                               .type_name = text(4),
                               .collation = text(5),
                               .stamp = id(12),
                               .key = rows.flag(row, 8),
                               .published = rows.flag(row, 9),
                               .dropped = rows.flag(row, 10),
                               .missing = rows.is_null(row, 6) ? std::nullopt : Text(text(6)),
                               .type_marks = numbers_in(text(7))});
    } else if (id(1) == 2) {
      shape.parts.push_back({.oid = id(2),
                             .file = id(11),
                             .stamp = id(12),
                             .toast = id(4),
                             .altered_by = id(3),
                             .is_native = rows.flag(row, 8)});
    } else {
      if (rows.flag(row, 8) || shape.foreign_keys.empty()) {
        shape.foreign_keys.push_back({id(11), {}});
      }
      shape.foreign_keys.back().columns.emplace_back(id(3), id(4));
    }
  }
  return catalog;
}

void Source::await_ddl_of(std::span<const uint32_t> xids) {
  const std::string array =
      "{" + joined(xids, [](uint32_t xid) { return std::to_string(xid); }) + "}";
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
  while (connection_.query(kRunningDdlSql, {array}).rows() > 0) {
    if (Clock::now() > deadline) {
      throw SqlError(ERRCODE_LOCK_NOT_AVAILABLE,
                     "a transaction that may have run DDL is still waiting to finish at the source")
          .hint("Check the source's synchronous standbys. The job cannot be one of them.");
    }
    doze(std::chrono::milliseconds(2));
  }
}

}  // namespace asof::pg
