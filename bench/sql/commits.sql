-- A commit index of :rows commits, one a second, and a plain table with the same rows and indexes.
DROP SCHEMA IF EXISTS indexed CASCADE;
CREATE SCHEMA indexed;
SELECT asof.create_commit_index('indexed.ours');
CREATE FUNCTION indexed.id(n bigint) RETURNS bytea LANGUAGE sql IMMUTABLE
  RETURN substr(sha256(int8send(n)), 1, 20);
CREATE FUNCTION indexed.moment(n bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE
  RETURN to_timestamp(1800000000 + n);

CREATE TABLE indexed.rival (LIKE indexed.ours INCLUDING DEFAULTS);
INSERT INTO indexed.rival
SELECT indexed.id(n), ARRAY[indexed.id(n - 1)], indexed.moment(n), n,
       (n % 100 = 0)::integer + (n % 10000 = 0)::integer, pick(n, 1, 100), pick(n, 2, 100000),
       pick(n, 3, 10000)
FROM generate_series(1, :rows) n;
ALTER TABLE indexed.rival ADD PRIMARY KEY (id);
CREATE INDEX ON indexed.rival (committed_at, checkpoint, id);
CREATE INDEX ON indexed.rival (level, committed_at, checkpoint, id);

-- Ours is filled as a restore fills it, the indexes last, which is several times quicker.
\set heap asof_storage.indexed_ours_rows
SELECT string_agg(pg_get_indexdef(indexrelid), ';') AS create_indexes,
       string_agg('DROP INDEX ' || indexrelid::regclass, ';') AS drop_indexes
FROM pg_index WHERE indrelid = :'heap'::regclass AND NOT indisprimary \gset
SELECT string_agg(attname, ', ' ORDER BY attnum) AS columns
FROM pg_attribute WHERE attrelid = :'heap'::regclass AND attnum > 0 \gset
:drop_indexes;
ALTER TABLE :heap DROP CONSTRAINT indexed_ours_rows_pkey;
INSERT INTO :heap SELECT :columns FROM indexed.rival;
ALTER TABLE :heap ADD PRIMARY KEY (id);
:create_indexes;

VACUUM (FREEZE, ANALYZE) indexed.rival, :heap;
CHECKPOINT;
SELECT pg_prewarm(oid) FROM pg_class
WHERE relkind IN ('r', 'i')
  AND (relnamespace = 'indexed'::regnamespace OR relname LIKE 'indexed\_ours\_%');
