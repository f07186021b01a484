SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE SCHEMA commit_recording;
SET search_path = commit_recording;
SELECT asof.create_commit_index('commits');
SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute
WHERE attrelid = 'commits'::regclass AND attnum > 0 ORDER BY attnum;

-- Children may come before their parents, and only three columns are required.
INSERT INTO commits VALUES ('\x02', '{"\\x01"}', '2027-01-02'), ('\x01', '{}', '2027-01-01');
COPY commits (id, parents, committed_at, stored_bytes, label) FROM stdin;
\\x03	{"\\\\x02","\\\\x01"}	2027-01-03	30	first
\\x03	{"\\\\x02","\\\\x01"}	2027-01-03	0	second
\.
SELECT * FROM commits ORDER BY id;

-- Recording again updates the row, but 0 does not erase a stored size.
INSERT INTO commits (id, parents, committed_at, operations)
VALUES ('\x03', '{"\\x02","\\x01"}', '2027-01-04', 7) RETURNING *;
INSERT INTO commits (id, parents, committed_at, stored_bytes)
SELECT '\x03', '{"\\x02","\\x01"}', '2027-01-04', size FROM unnest('{31,0,32,0}'::int[]) size
RETURNING stored_bytes;
INSERT INTO commits VALUES ('\x01', '{}', '2030-01-01'), ('\x04', '{}', '2027-01-04')
ON CONFLICT DO NOTHING RETURNING id;

-- A refusal changes nothing.
INSERT INTO commits VALUES ('\x05', '{}', '2027-01-05'), ('\x03', '{"\\x01","\\x02"}', '2027-01-03');
\echo :LAST_ERROR_SQLSTATE
INSERT INTO commits VALUES ('\x02', '{}', '2027-01-02') ON CONFLICT DO NOTHING;
INSERT INTO commits VALUES ('\x05', '{NULL}', '2027-01-05');
INSERT INTO commits VALUES ('\x05', '{{a},{b}}', '2027-01-05');
INSERT INTO commits VALUES ('\x05', NULL, '2027-01-05');
INSERT INTO commits VALUES (repeat('x', 1025)::bytea, '{}', '2027-01-05');
UPDATE commits SET parents = '{}' WHERE id = '\x02';
UPDATE commits SET id = '\x09' WHERE id = '\x02';
SELECT id, committed_at, stored_bytes FROM commits ORDER BY id;

-- A statement does not read its own writes.
INSERT INTO commits SELECT id || '\x00', ARRAY[id], committed_at FROM commits;
UPDATE commits SET operations = operations + 1, label = 'long' WHERE length(id) = 2;
DELETE FROM commits USING generate_series(1, 3) WHERE length(id) = 2 RETURNING id, operations, label;

-- Any number of parents, in a value that is stored out of line.
INSERT INTO commits SELECT '\xff', array_agg(sha256(i::text::bytea)), '2027-01-09'
FROM generate_series(1, 2) copy, generate_series(1, 5000) i GROUP BY copy;
SELECT cardinality(parents) FROM commits WHERE id = '\xff';

BEGIN;
DELETE FROM commits WHERE id = '\xff';
SAVEPOINT forgotten;
INSERT INTO commits VALUES ('\xff', '{}', '2027-01-09');
TRUNCATE commits;
SELECT count(*) FROM commits;
ROLLBACK TO forgotten;
COMMIT;
SELECT id FROM commits ORDER BY id;

-- Constraints and triggers work as on a plain table.
ALTER FOREIGN TABLE commits ADD CHECK (stored_bytes < 10);
ALTER FOREIGN TABLE commits ADD CHECK (level >= 0);
UPDATE commits SET level = -1 WHERE id = '\x01';
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% % -> %, of %', TG_OP, OLD.level, NEW.level, (SELECT count(*) FROM commits);
  RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON commits
  FOR EACH ROW EXECUTE FUNCTION announce();
INSERT INTO commits (id, parents, committed_at, level) VALUES ('\x06', '{}', '2027-01-06', 1);
UPDATE commits SET level = 2 WHERE id = '\x06';
DELETE FROM commits WHERE id = '\x06';
DROP TRIGGER announce ON commits;

CREATE FUNCTION relabel(which bytea) RETURNS boolean LANGUAGE sql
  AS $$ UPDATE commits SET label = 'inner' WHERE id = which RETURNING true $$;
UPDATE commits SET label = 'outer' WHERE id = '\x01' AND relabel(id);

-- COPY records a known commit again at every isolation level.
INSERT INTO commits VALUES ('\x07', '{}', '2027-01-07');
BEGIN ISOLATION LEVEL REPEATABLE READ;
COPY commits (id, parents, committed_at, label) FROM stdin;
\\x07	{}	2027-01-07	copied
\.
COMMIT;
DELETE FROM commits WHERE id = '\x07' RETURNING label;

CREATE TABLE heir () INHERITS (commits);
INSERT INTO heir VALUES ('\x08', '{}', '2027-01-08');
ANALYZE commits;
SELECT tableoid::regclass FROM commits WHERE id = '\x08';
DROP TABLE heir;

-- A table may have further columns, and a writer of its own.
CREATE FOREIGN TABLE wider (
  id bytea, parents bytea[], committed_at timestamptz, checkpoint bigint, level integer DEFAULT 0,
  operations bigint DEFAULT 0, raw_bytes bigint DEFAULT 0, stored_bytes bigint DEFAULT 0,
  label text, actor text, lsn pg_lsn
) SERVER asof OPTIONS (kind 'commit_index');
INSERT INTO wider (id, parents, committed_at, lsn) VALUES ('\x01', '{}', '2027-01-01', '0/10');
ALTER FOREIGN TABLE wider OPTIONS (written_by 'the importer');
INSERT INTO wider VALUES ('\x02', '{}', '2027-01-01');
UPDATE wider SET label = 'mine';
DELETE FROM wider RETURNING id, lsn;

SET client_min_messages = warning;
DROP SCHEMA commit_recording CASCADE;
