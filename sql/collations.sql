SELECT getdatabaseencoding() <> 'UTF8' OR
       NOT EXISTS (SELECT FROM pg_collation WHERE collname = 'en-x-icu') AS without_icu \gset
\if :without_icu
\quit
\endif

CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE FOREIGN TABLE h (k text OPTIONS (role 'key') COLLATE any_case,
  c int OPTIONS (role 'checkpoint')) SERVER asof;

CREATE FOREIGN TABLE h (k text OPTIONS (role 'key') COLLATE "en-x-icu",
  c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO h VALUES ('a', 1), ('B', 1), ('b', 1), ('C', 1);

-- Keys are stored in byte order, so under another collation only equality is pushed down.
EXPLAIN (COSTS OFF) SELECT k FROM h WHERE k = 'b';
EXPLAIN (COSTS OFF) SELECT k FROM h WHERE k > 'a' ORDER BY k;
SELECT k FROM h WHERE k > 'a' ORDER BY k;
EXPLAIN (COSTS OFF) SELECT k FROM h WHERE k > 'B' COLLATE "C";
SELECT k FROM h WHERE k > 'B' COLLATE "C" ORDER BY k COLLATE "C";
EXPLAIN (COSTS OFF) SELECT k FROM h WHERE k = 'b' COLLATE any_case;
SELECT k FROM h WHERE k = 'b' COLLATE any_case ORDER BY k;

DROP FOREIGN TABLE h;
DROP COLLATION any_case;

-- An index serves equality under any deterministic collation, and ranges under "C".
CREATE COLLATION no_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE FOREIGN TABLE people (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  name text COLLATE "en-x-icu", email text COLLATE no_case) SERVER asof;
SELECT asof.create_index('people', ARRAY['email']);
SELECT asof.create_index('people', ARRAY['name']);
INSERT INTO people SELECT i, 1, 'n' || i FROM generate_series(1, 2000) i;
INSERT INTO people VALUES (0, 1, 'N7');
EXPLAIN (COSTS OFF) SELECT k FROM people WHERE name = 'n7';
EXPLAIN (COSTS OFF) SELECT k FROM people WHERE name BETWEEN 'a' AND 'b';
EXPLAIN (COSTS OFF) SELECT k FROM people WHERE name COLLATE "C" BETWEEN 'a' AND 'b';
SELECT k FROM people WHERE name = 'n7';
SELECT k FROM people WHERE name = 'n7' COLLATE no_case ORDER BY k;
DROP FOREIGN TABLE people;
DROP COLLATION no_case;
