-- Memoize comes and goes with small changes of cost.
SET enable_memoize = off;

CREATE FOREIGN TABLE h (a int OPTIONS (role 'key'), b text OPTIONS (role 'key') COLLATE "C",
  c int OPTIONS (role 'checkpoint'), n int OPTIONS (role 'version'), v int,
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h SELECT i % 1000, 'b' || i % 2000 / 1000, i / 100, i, i FROM generate_series(0, 19999) i;
ANALYZE h;

EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a = 1 AND b = 'b0' AND valid @> 50;
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a = ANY ('{3,1}') AND v > 5;
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE 5 < a AND a <= 7::bigint;
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE c BETWEEN 10 AND 20 AND n < 1500;
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE b = 'b0';
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a = 1 OR c = 2;
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a = (random() * 10)::int;

-- Orders
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE valid @> 50 AND a > 10 ORDER BY a, b LIMIT 5;
EXPLAIN (COSTS OFF) SELECT * FROM h ORDER BY a DESC, b DESC, c DESC LIMIT 5;
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a = 1 AND b = 'b0' ORDER BY n DESC LIMIT 5;
EXPLAIN (COSTS OFF) SELECT * FROM h ORDER BY c LIMIT 5;

-- A page's cursor bounds the first column, but only if every arm does.
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a > 10 OR a = 10 AND b > 'b0' ORDER BY a, b LIMIT 5;
SELECT a, b FROM h WHERE (a < 10 OR a = 10 AND b < 'b1') AND valid @> 50 ORDER BY a DESC, b DESC LIMIT 3;
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a > 10 OR a = 9 AND b > 'b0';
EXPLAIN (COSTS OFF) SELECT * FROM h WHERE a > 10 OR a <= 10 AND b > 'b0';

-- Operands that arrive at run time
SET plan_cache_mode = force_generic_plan;
PREPARE load (bigint[], int) AS
  SELECT a, b, c FROM h WHERE a = ANY ($1) AND b = 'b0' AND valid @> $2 ORDER BY a;
EXPLAIN (COSTS OFF) EXECUTE load ('{1}', 50);
EXECUTE load ('{700,NULL,2,700,5000000000}', 50);
EXECUTE load ('{}', 50);
EXECUTE load (NULL, 50);
EXECUTE load ('{1}', NULL);
RESET plan_cache_mode;

-- An as-of join looks up each row's key.
CREATE TABLE probes (a int, b text COLLATE "C", at int);
INSERT INTO probes VALUES (1, 'b0', 25), (1, 'b1', 25), (1, 'b1', 5), (NULL, 'b0', 1);
ANALYZE probes;
PREPARE joined AS
  SELECT p.*, h.valid FROM probes p LEFT JOIN h ON h.a = p.a AND h.b = p.b AND h.valid @> p.at;
EXPLAIN (COSTS OFF) EXECUTE joined;
EXECUTE joined;

-- A scan's order says nothing of the rows that a join or a function makes of each of its own.
SELECT p.at FROM h, probes p WHERE h.a = 1 AND h.b = 'b0' AND h.valid @> 50 ORDER BY p.at;
SELECT h.a, h.b, p.at FROM h, probes p WHERE h.valid @> 50 ORDER BY 1, 2, 3 LIMIT 5;
SELECT u.a, u.b, p.at FROM (TABLE h UNION ALL TABLE h) u, probes p
ORDER BY u.a, u.b, u.c, u.n, p.at LIMIT 3;
SELECT a, b, generate_series(1, 2) FROM h WHERE valid @> 50 ORDER BY 1, 2, 3 DESC LIMIT 3;

DROP TABLE probes;
DROP FOREIGN TABLE h;
