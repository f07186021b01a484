SET timezone = 'UTC';
SET datestyle = 'ISO';
SET bytea_output = 'escape';
CREATE SCHEMA commit_functions;
SET search_path = commit_functions;
\pset tuples_only
\pset format unaligned
\pset null NULL
SELECT asof.create_commit_index('commits');
SELECT asof.commit_at('commits', 'infinity'), asof.checkpoint_at('commits', 'infinity');

-- x and y merge b and c criss-cross. The clock ran backwards for x, and three commits tie.
INSERT INTO commits (id, parents, committed_at, checkpoint, level) VALUES
  ('z', '{x}',   '2027-01-05', 6, 0),
  ('y', '{c,b}', '2027-01-03', 4, 1),
  ('x', '{b,c}', '2027-01-02', 5, 1),
  ('c', '{a}',   '2027-01-03', 4, 0),
  ('b', '{a}',   '2027-01-03', 2, 0),
  ('a', '{}',    '2027-01-01', 1, 0);

SELECT asof.parents_of('commits', 'y'), asof.parents_of('commits', 'a'),
       asof.parents_of('commits', 'unknown');

SELECT * FROM asof.commits_between('commits', '2027-01-02', '2027-01-03');
SELECT id FROM asof.commits_between('commits', '-infinity', 'infinity', max_rows => 2);
SELECT id FROM asof.commits_between('commits', '-infinity', 'infinity', NULL, level => 1);
SELECT count(*) FROM asof.commits_between('commits', '-infinity', 'infinity', 0);
SELECT count(*) FROM asof.commits_between('commits', '2027-01-05', '2027-01-01');
SELECT count(*) FROM asof.commits_between('commits', NULL, 'infinity');
SELECT count(*) FROM asof.commits_between('commits', '-infinity', 'infinity', -1);

SELECT day, asof.commit_at('commits', moment), asof.checkpoint_at('commits', moment),
       asof.commit_at('commits', moment, 'z'), asof.commit_at('commits', moment, tip => 'y')
FROM generate_series(0, 5) day, LATERAL (SELECT timestamptz '2026-12-31' + day * interval '1 day') m (moment);
SELECT asof.commit_at('commits', NULL), asof.commit_at('commits', 'infinity', 'unknown');

-- Reading a history table by the clock.
CREATE FOREIGN TABLE prices (item text OPTIONS (role 'key'), cp bigint OPTIONS (role 'checkpoint'),
  price integer, valid int8range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO prices VALUES ('tea', 1, 10), ('tea', 6, 12);
SELECT price FROM prices WHERE valid @> asof.checkpoint_at('commits', '2027-01-04');

CREATE FUNCTION bases(a bytea, b bytea) RETURNS bytea[] LANGUAGE sql STABLE
  RETURN ARRAY(SELECT asof.merge_base('commits', a, b));
SELECT bases('z', 'y'), bases('b', 'c'), bases('z', 'b'), bases('a', 'a'), bases('a', 'unknown');
SELECT * FROM asof.merge_base('commits', 'x', 'y');
SELECT asof.is_ancestor('commits', 'c', 'z'), asof.is_ancestor('commits', 'z', 'c'),
       asof.is_ancestor('commits', 'y', 'z'), asof.is_ancestor('commits', 'z', 'z'),
       asof.is_ancestor('commits', 'unknown', 'z');

-- A parent that is not indexed ends its line, until it is recorded.
INSERT INTO commits VALUES ('q', '{p}', '2027-01-07'), ('r', '{p}', '2027-01-07');
SELECT asof.is_ancestor('commits', 'p', 'q'), bases('q', 'r'), bases('q', 'z'),
       asof.commit_at('commits', '2027-01-06', 'q');
BEGIN;
INSERT INTO commits VALUES ('p', '{b}', '2027-01-06');
SELECT bases('q', 'z');
ROLLBACK;
SELECT bases('q', 'z');

BEGIN;
SAVEPOINT outer_one;
SAVEPOINT inner_one;
INSERT INTO commits VALUES ('p', '{c}', '2027-01-06');
RELEASE inner_one;
SELECT bases('q', 'z');
ROLLBACK TO outer_one;
SELECT bases('q', 'z');
-- A cursor keeps its snapshot.
DECLARE early CURSOR FOR SELECT bases('q', id) FROM unnest('{z,z,z}'::bytea[]) id;
INSERT INTO commits VALUES ('p', '{y}', '2027-01-06');
SELECT bases('q', 'z');
FETCH early;
DECLARE late CURSOR FOR SELECT bases('q', id) FROM unnest('{z}'::bytea[]) id;
SAVEPOINT before_forgetting;
DELETE FROM commits WHERE id = 'y';
SELECT bases('q', 'z');
FETCH late;
ROLLBACK TO before_forgetting;
SELECT bases('q', 'z');
COMMIT;

-- A volatile function sees the statement's deletions so far.
CREATE FUNCTION bases_now() RETURNS bytea[] LANGUAGE plpgsql
  AS $$ BEGIN RETURN (SELECT bases('q', 'z')); END $$;
BEGIN;
SET LOCAL enable_seqscan = off;
DELETE FROM commits WHERE id IN ('a', 'x') RETURNING id, bases_now();
ROLLBACK;

-- An id that was forgotten may come back with other parents.
DELETE FROM commits WHERE id = 'p';
INSERT INTO commits VALUES ('p', '{a}', '2027-01-06');
SELECT bases('q', 'z');

-- A cycle is an error for the commits that lead to it.
INSERT INTO commits VALUES ('k', '{l}', '2027-01-09'), ('l', '{m,a}', '2027-01-09'),
  ('m', '{l}', '2027-01-09'), ('self', '{self}', '2027-01-09');
SELECT asof.merge_base('commits', 'k', 'z');
SELECT asof.is_ancestor('commits', 'self', 'self');
SELECT asof.commit_at('commits', '2027-01-01', 'k');
SELECT bases('q', 'z');

TRUNCATE commits;
SELECT bases('q', 'z');

-- First parents whose older row versions are dead.
INSERT INTO commits SELECT int4send(i), ARRAY[int4send(i - 1)], to_timestamp(i - 1)
FROM generate_series(1, 2000) i;
UPDATE commits SET committed_at = committed_at + '1 second';
SELECT count(*) FROM generate_series(10, 2000, 10) i
WHERE asof.commit_at('commits', to_timestamp(i - 3), int4send(i)) = int4send(i - 3);
TRUNCATE commits;

-- Forgetting one commit after another scans the stamps once, and leaves one.
INSERT INTO commits SELECT int4send(i), '{}', '2027-01-01' FROM generate_series(1, 50) i;
DO $$
DECLARE
  stamps regclass := 'asof_storage.commit_functions_commits_stamps';
  before bigint := pg_stat_get_xact_numscans(stamps);
BEGIN
  FOR i IN 1..50 LOOP
    DELETE FROM commits WHERE id = int4send(i);
  END LOOP;
  ASSERT pg_stat_get_xact_numscans(stamps) - before = 1;
END $$;
SELECT count(*) FROM asof_storage.commit_functions_commits_stamps;

-- A long line, loaded children first.
INSERT INTO commits SELECT int4send(i), ARRAY[int4send(i - 1)], '2027-01-01'
FROM generate_series(30000, 1, -1) i;
SELECT asof.is_ancestor('commits', int4send(1), int4send(30000)),
       (SELECT count(*) FROM asof.commits_between('commits', '-infinity', 'infinity'));

-- A new commit costs the graph one probe, unless it is not kept.
CREATE FUNCTION probes(tip integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  by_id regclass := 'asof_storage.commit_functions_commits_rows_pkey';
  before bigint := pg_stat_get_xact_numscans(by_id);
BEGIN
  ASSERT asof.is_ancestor('commits', int4send(1), int4send(tip));
  RETURN pg_stat_get_xact_numscans(by_id) - before;
END $$;
INSERT INTO commits VALUES (int4send(30001), ARRAY[int4send(30000)], '2027-01-01');
SELECT probes(30001);  -- and one for the line's missing end
SET asof.commit_cache_size = 0;
SELECT probes(30001) > 100;

-- In a large index, here made of nearly empty pages, nearby commits do not need their history.
RESET asof.commit_cache_size;
TRUNCATE commits;
ALTER TABLE asof_storage.commit_functions_commits_rows SET (fillfactor = 10);
INSERT INTO commits (id, parents, committed_at, label)
SELECT int4send(i), ARRAY[int4send(i - 1)], '2027-01-01', repeat('x', 500)
FROM generate_series(-9000, 5) i;
SELECT probes(5) < 20;
SELECT asof.is_ancestor('commits', int4send(5), int4send(1)) AS backward,
       asof.is_ancestor('commits', int4send(-9001), int4send(5)) AS far;

SET client_min_messages = warning;
DROP SCHEMA commit_functions CASCADE;
