-- Processes share a scan by ranges of keys.
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  v text OPTIONS (role 'tombstone_if_null'), valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h SELECT i % 20000, i / 100, CASE WHEN i % 7 > 0 THEN 'v' || i END
FROM generate_series(0, 59999) i;
CREATE TABLE p AS SELECT i * 7 AS k, i % 700 AS at FROM generate_series(1, 3000) i;
ANALYZE h, p;

-- Workers see the transaction's own changes.
BEGIN;
INSERT INTO h SELECT i, 300 + i % 3 + 600, 'late' FROM generate_series(0, 29999, 3) i;
UPDATE h SET v = 'changed' WHERE k % 11 = 0;
DELETE FROM h WHERE k % 13 = 0 AND c < 300;
CREATE TABLE plain AS TABLE h;

SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT count(v) FROM h WHERE asof.at(valid, 500);
EXPLAIN (COSTS OFF) SELECT (k, c)::text FROM h WHERE k > 100 ORDER BY k, c;
EXPLAIN (COSTS OFF) SELECT count(v) FROM p JOIN h ON h.k = p.k AND valid @> at;

CREATE FUNCTION try(query text, OUT is_parallel boolean, OUT agrees boolean) LANGUAGE plpgsql AS $$
DECLARE
  plan text;
  actual record;
  expected record;
BEGIN
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || format(query, 'h') INTO plan;
  EXECUTE format(query, 'h') INTO actual;
  EXECUTE format(query, 'plain') INTO expected;
  SELECT plan LIKE '%"Parallel Aware": true%', actual::text = expected::text INTO is_parallel, agrees;
END $$;
CREATE TABLE queries (query) AS VALUES
  ('SELECT count(*), sum(hashtext(h::text)) FROM %s h'),
  ('SELECT count(*), sum(hashtext(v)) FROM %s WHERE valid @> 901'),
  ('SELECT count(*), sum(c) FROM %s WHERE k BETWEEN 5000 AND 12000 AND valid @> 250'),
  ('SELECT count(*) FROM %s WHERE k > 12000 AND k < (SELECT 5000)'),
  ('SELECT md5(ARRAY(SELECT (k, c)::text FROM %s WHERE k > 100 ORDER BY k, c)::text)'),
  ('SELECT count(*), sum(hashtext(v)) FROM p LEFT JOIN %s h ON h.k = p.k AND valid @> at');
SELECT query, t.* FROM queries, try(query) t;
SET LOCAL parallel_leader_participation = off;
SELECT bool_and(agrees) FROM queries, try(query);
SET LOCAL max_parallel_workers = 0;
SELECT bool_and(agrees) FROM queries, try(query);
RESET max_parallel_workers;

-- A parallel scan can be started again.
SET LOCAL enable_material = off;
\set again 'SELECT * FROM (SELECT count(*) FROM h WHERE c < 100) s RIGHT JOIN (VALUES (1), (2)) v ON true'
EXPLAIN (COSTS OFF) :again;
:again;
SELECT count(*) FROM plain WHERE c < 100;

-- A parallel query's functions see the rows of a statement that is still running.
CREATE FUNCTION so_far(int) RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE AS
  'BEGIN RETURN (SELECT count(*) FROM h WHERE k = -1); END';
CREATE FUNCTION in_parallel() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  rows bigint;
BEGIN
  EXECUTE 'SELECT min(so_far(k)) FROM p WHERE k < 50' INTO rows;
  RETURN rows;
END $$;
EXPLAIN (COSTS OFF) SELECT min(so_far(k)) FROM p WHERE k < 50;
INSERT INTO h SELECT -1, i, in_parallel() FROM generate_series(1, 3) i RETURNING v;
SET LOCAL parallel_leader_participation = on;
INSERT INTO h SELECT -1, i, in_parallel() FROM generate_series(4, 6) i RETURNING v;
ROLLBACK;

DROP TABLE p;
DROP FOREIGN TABLE h;
