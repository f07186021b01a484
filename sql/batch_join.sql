SET jit = off;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  v text OPTIONS (role 'tombstone_if_null'), r boolean OPTIONS (role 'restored'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h SELECT i % 5000, i / 100, CASE WHEN i % 7 > 0 THEN 'v' || i END, i % 11 = 0
FROM generate_series(0, 29999) i;
INSERT INTO h SELECT i, 300 + i % 3, 'late' || i FROM generate_series(0, 4999, 3) i;
CREATE FOREIGN TABLE pair_h (a text OPTIONS (role 'key'), b smallint OPTIONS (role 'key'),
  c int OPTIONS (role 'checkpoint'), v text, valid int4range OPTIONS (role 'valid')) SERVER asof;
-- A few of these rows fill a batch.
INSERT INTO pair_h SELECT 'a' || i % 50, i / 50 % 100, i / 5000 * 100,
  repeat(i::text, CASE WHEN i / 50 % 100 = 0 THEN 100000 ELSE 1 END)
FROM generate_series(0, 14999) i;
CREATE TABLE plain AS TABLE h;
CREATE TABLE pair_plain AS TABLE pair_h;
CREATE INDEX ON plain (k);

CREATE TABLE p AS SELECT i AS id, CASE WHEN i % 13 > 0 THEN i * 37 % 5200 END AS k,
  CASE WHEN i % 17 > 0 THEN i % 320 END AS at FROM generate_series(1, 600) i;
CREATE TABLE parts (LIKE p) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (300);
CREATE TABLE high (at int, k int, id int);
ALTER TABLE parts ATTACH PARTITION high DEFAULT;
INSERT INTO parts TABLE p;
ANALYZE h, pair_h, plain, pair_plain, p, parts;

-- Runs a query on the history tables and on the plain ones.
CREATE FUNCTION try(query text, OUT batch_joins int, OUT rows int, OUT agrees boolean)
LANGUAGE plpgsql AS $$
DECLARE
  as_array text := 'SELECT ARRAY(SELECT md5(q::text) FROM (%s) q ORDER BY 1)';
  plan text;
  actual text[];
  expected text[];
BEGIN
  EXECUTE 'EXPLAIN (VERBOSE, FORMAT JSON) ' || format(as_array, format(query, 'h')) INTO plan;
  EXECUTE format(as_array, format(query, 'h')) INTO actual;
  EXECUTE format(as_array, format(query, 'plain')) INTO expected;
  batch_joins := regexp_count(plan, 'AsofJoin');
  rows := cardinality(actual);
  agrees := actual = expected;
END $$;

EXPLAIN (VERBOSE, COSTS OFF)
SELECT p.id, h.v FROM p LEFT JOIN h ON h.k = p.k AND h.valid @> p.at AND h.c < p.id
WHERE h.v IS DISTINCT FROM 'v37';

SELECT name, result.* FROM (VALUES
  ('inner', 'SELECT * FROM p JOIN %s h ON h.k = p.k AND h.valid @> p.at'),
  ('left', 'SELECT * FROM p LEFT JOIN %s h ON h.k = p.k AND asof.at(h.valid, p.at)'),
  ('semi', 'SELECT * FROM p WHERE EXISTS (SELECT FROM %s h WHERE h.k = p.k AND p.at <@ h.valid)'),
  ('anti', 'SELECT * FROM p WHERE NOT EXISTS (SELECT FROM %s h WHERE h.k = p.k AND valid @> at)'),
  ('anti by IS NULL',
   'SELECT * FROM p LEFT JOIN %s h ON h.k = p.k AND valid @> at WHERE h.k IS NULL'),
  ('no columns', 'SELECT count(*) FROM p JOIN %s h ON h.k = p.k AND valid @> at'),
  ('one checkpoint', 'SELECT * FROM p LEFT JOIN %s h ON h.k = p.k AND valid @> 120'),
  ('two checkpoints', 'SELECT * FROM p JOIN %s h ON h.k = p.k AND valid @> at AND valid @> at + 9'),
  ('wider key type',
   'SELECT * FROM p LEFT JOIN %s h ON h.k = p.k + id %% 2 * 4294967296 AND valid @> at'),
  ('filters in ON',
   'SELECT * FROM p LEFT JOIN %s h ON h.k = p.k AND valid @> at AND id > 50 AND NOT r AND c < id'),
  ('filter in WHERE',
   'SELECT * FROM p LEFT JOIN %s h ON h.k = p.k AND valid @> at WHERE coalesce(c, 99) < id'),
  ('anti with a filter',
   'SELECT * FROM p WHERE NOT EXISTS (SELECT FROM %s h WHERE h.k = p.k AND valid @> at AND c > 99)'),
  ('sub-plans',
   'SELECT * FROM p LEFT JOIN %s h ON h.k = p.k AND valid @> (SELECT p.at + 1)
    AND c > (SELECT min(id) FROM p) AND (SELECT h.c + p.id) %% 2 = 0'),
  ('whole outer row and system columns',
   'SELECT p, p.ctid, p.tableoid, v FROM p JOIN %s h ON h.k = p.k AND valid @> at'),
  ('whole inner row', 'SELECT id, h FROM p LEFT JOIN %s h ON h.k = p.k AND valid @> at'),
  ('composite key, wide rows',
   'SELECT * FROM p LEFT JOIN pair_%s h ON b = id / 200 AND a = ''a'' || id %% 60 AND valid @> at'),
  ('outer join of joins',
   'SELECT * FROM p FULL JOIN p q ON q.id = p.id + 300 LEFT JOIN %s h ON h.k = q.k AND valid @> p.at'),
  ('chain',
   'SELECT * FROM p JOIN %1$s h ON h.k = p.k AND h.valid @> at
    LEFT JOIN %1$s g ON g.k = h.k AND g.valid @> h.c - 1'),
  ('outer history',
   'SELECT * FROM %1$s g JOIN %1$s h ON h.k = g.c AND h.valid @> upper(g.valid) WHERE g.k < 90'),
  ('outer sub-query',
   'SELECT * FROM (SELECT k, max(at) AS at FROM p GROUP BY k) p JOIN %s h ON h.k = p.k AND valid @> at'),
  ('outer record',
   'WITH q AS MATERIALIZED (SELECT ROW(k, at) AS pair, k, at FROM p)
    SELECT pair, (pair).f1, v FROM q JOIN %s h ON h.k = q.k AND valid @> at'),
  ('outer function',
   'SELECT * FROM generate_series(1, 300) WITH ORDINALITY g JOIN %s h ON k = g AND valid @> g'),
  ('outer VALUES',
   'SELECT * FROM (VALUES (1, 1), (NULL, 1), (1, NULL)'
   || repeat(', (22, -5), (9999, 9), (3, 300)', 40)
   || ') p (k, at) LEFT JOIN %s h ON h.k = p.k AND valid @> at'),
  ('outer partitions', 'SELECT p, v FROM parts p JOIN %s h ON h.k = p.k AND valid @> at'),
  ('outer UNION ALL',
   'SELECT * FROM (TABLE p UNION ALL SELECT -id, at, k FROM p) p
    JOIN %s h ON h.k = p.k AND valid @> at'),
  ('ordered and limited',
   'SELECT * FROM (SELECT * FROM p ORDER BY id DESC OFFSET 0) p
    JOIN %s h ON h.k = p.k AND valid @> at ORDER BY id DESC LIMIT 300'),
  ('rescans with another operand',
   'SELECT n, (SELECT sum(c) FROM p JOIN %s h ON h.k = p.k AND valid @> at + n)
    FROM generate_series(0, 90, 30) n'),
  ('rescans with other outer rows, cut short',
   'SELECT n, ARRAY(SELECT v FROM (SELECT * FROM p WHERE id <> n ORDER BY id OFFSET 0) p
                    JOIN %s h ON h.k = p.k AND valid @> at ORDER BY id LIMIT n + 100)
    FROM generate_series(1, 40) n'),
  ('recursion',
   'WITH RECURSIVE walk (k, at, depth) AS (SELECT k, at, 0 FROM p UNION ALL
      SELECT c, at, depth + 1 FROM walk w JOIN %s h ON h.k = w.k AND valid @> at WHERE depth < 3)
    TABLE walk')
) cases (name, query), try(query) result;

SET asof.enable_batch_join = off;
SELECT * FROM try('SELECT * FROM p JOIN %s h ON h.k = p.k AND h.valid @> p.at');
RESET asof.enable_batch_join;

-- A cursor keeps its snapshot, and can go back.
BEGIN;
EXPLAIN (COSTS OFF)
DECLARE joined SCROLL CURSOR FOR SELECT id, v FROM p LEFT JOIN h ON h.k = p.k AND valid @> at;
DECLARE joined SCROLL CURSOR FOR SELECT id, v FROM p LEFT JOIN h ON h.k = p.k AND valid @> at;
FETCH 2 FROM joined;
SAVEPOINT s;
INSERT INTO h VALUES (3700, 100, 'unseen');
SELECT asof.compact('h');
FETCH ABSOLUTE 100 FROM joined;
ROLLBACK TO s;
FETCH BACKWARD 2 FROM joined;
COMMIT;
SELECT id, v FROM p LEFT JOIN plain h ON h.k = p.k AND valid @> at
WHERE id IN (1, 2, 98, 99, 100) ORDER BY id;

-- Many outer rows are joined in the order of their keys, in batches that fit work_mem.
CREATE TABLE many AS SELECT p.*, repeat('x', n) AS padding FROM p, generate_series(1, 20) n;
ANALYZE many;
SET work_mem = '64kB';
EXPLAIN (COSTS OFF) SELECT * FROM many p LEFT JOIN h ON h.k = p.k AND valid @> at;
SELECT * FROM try('SELECT * FROM many p LEFT JOIN %s h ON h.k = p.k AND valid @> at');
RESET work_mem;

-- A LATERAL sub-query for one key's first row is batched too, unless it does more.
CREATE VIEW view_h AS TABLE h;
CREATE VIEW view_plain AS TABLE plain;
SELECT sub_query, t.* FROM (VALUES
  ('SELECT * FROM %s h WHERE k = p.k AND c <= at ORDER BY c DESC LIMIT 1'),
  ('SELECT v, c FROM %s h WHERE k = p.k + 1 AND c > at AND c < at + 30 ORDER BY c LIMIT 1'),
  ('SELECT v, v AS again FROM view_%s WHERE k = p.k::bigint ORDER BY c DESC LIMIT 1'),
  ('SELECT v FROM %s h WHERE k = p.k ORDER BY c DESC LIMIT 2'),
  ('SELECT v FROM %s h WHERE k = p.k ORDER BY c DESC LIMIT 1 OFFSET 1'),
  ('SELECT v FROM %s h WHERE k = p.k AND v IS NOT NULL ORDER BY c DESC LIMIT 1'),
  ('SELECT v FROM %s h WHERE k = p.k AND at > 100 ORDER BY c DESC LIMIT 1'),
  ('SELECT upper(v) FROM %s h WHERE k = p.k ORDER BY c DESC LIMIT 1'),
  ('SELECT v FROM %s h WHERE k = p.k ORDER BY v, c LIMIT 1')) q (sub_query),
  try(format('SELECT * FROM p LEFT JOIN LATERAL (%s) f ON true', sub_query)) t;
SELECT * FROM try('SELECT n, (SELECT sum(f.c) FROM p, LATERAL (
  SELECT c, v FROM %s h WHERE k = p.k AND c <= n ORDER BY c DESC LIMIT 1) f WHERE v > ''v2'')
  FROM generate_series(50, 250, 50) n');
DROP VIEW view_h, view_plain;

-- A statement does not see its own rows.
BEGIN;
INSERT INTO h (k, c, v) SELECT h.k, 1000 + id, v FROM p JOIN h ON h.k = p.k AND valid @> at;
SELECT count(*) FROM h WHERE c >= 1000;
ROLLBACK;

-- Rows that may need a recheck are left to other joins.
SELECT * FROM try('SELECT * FROM p JOIN %s h ON h.k = p.k AND valid @> at FOR UPDATE OF p');
WITH changed AS (UPDATE parts p SET at = c FROM h WHERE h.k = p.k AND valid @> at RETURNING 1)
SELECT count(*) FROM changed;

-- Privileges hold, and a barrier keeps hidden rows from a user's function.
CREATE ROLE regress_joiner;
CREATE VIEW shown WITH (security_barrier) AS
  SELECT id, v FROM p JOIN h ON h.k = p.k AND valid @> at WHERE v NOT LIKE '%1';
GRANT SELECT ON p, shown TO regress_joiner;
GRANT SELECT (k, valid) ON h TO regress_joiner;
CREATE FUNCTION peek(v text) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
  ASSERT v NOT LIKE '%1';
  RETURN true;
END $$;
SET ROLE regress_joiner;
EXPLAIN (COSTS OFF) SELECT count(*) FROM shown WHERE peek(v);
SELECT count(*) = (SELECT count(*) FROM shown) AS all_passed FROM shown WHERE peek(v);
SELECT count(*) FROM p JOIN h ON h.k = p.k AND valid @> at;
SELECT count(v) FROM p JOIN h ON h.k = p.k AND valid @> at;
PREPARE any_row AS SELECT count(f.k) FROM p, LATERAL (SELECT k FROM h WHERE k = p.k LIMIT 1) f;
EXPLAIN (COSTS OFF) EXECUTE any_row;
SELECT count(v) FROM p, LATERAL (SELECT v FROM h WHERE k = p.k LIMIT 1) f;
CREATE FUNCTION pg_temp.inlined() RETURNS SETOF h LANGUAGE sql STABLE AS 'TABLE h';
\set through_function 'SELECT count(v) FROM p, LATERAL (SELECT v FROM pg_temp.inlined() WHERE k = p.k LIMIT 1) f'
:through_function;
RESET ROLE;
REVOKE SELECT (k) ON h FROM regress_joiner;
SET ROLE regress_joiner;
EXECUTE any_row;
RESET ROLE;

EXPLAIN (COSTS OFF) :through_function;
DROP FUNCTION pg_temp.inlined;

-- The sub-query's table is locked, though the plan has no scan of it.
BEGIN;
EXECUTE any_row;
SELECT mode FROM pg_locks WHERE relation = 'h'::regclass AND pid = pg_backend_pid();
COMMIT;

DROP VIEW shown;
DROP FUNCTION try, peek;
DROP TABLE p, many, parts, plain, pair_plain;
DROP FOREIGN TABLE h, pair_h;
DROP ROLE regress_joiner;
