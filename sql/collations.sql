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
