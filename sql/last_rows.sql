-- DISTINCT ON for each key's last row reads only those rows.
CREATE FOREIGN TABLE h (a int OPTIONS (role 'key'), b int OPTIONS (role 'key'),
  c int OPTIONS (role 'checkpoint'), n int OPTIONS (role 'version'),
  v text OPTIONS (role 'tombstone_if_null'), r boolean OPTIONS (role 'restored'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h SELECT i % 10, i % 7, i / 100, i * 37 % 1000, CASE WHEN i % 3 > 0 THEN 'v' || i END
FROM generate_series(0, 999) i;
INSERT INTO h VALUES (3, 3, 4, 2000, 'later write', false), (20, 0, 8, 0, 'restored', true),
  (3, 3, -1, 0, 'negative', false);
CREATE TABLE plain AS TABLE h;

EXPLAIN (COSTS OFF)
SELECT DISTINCT ON (a, b) * FROM h WHERE c <= 4 ORDER BY a, b, c DESC, n DESC;

CREATE FUNCTION try(query text, OUT last_only boolean, OUT rows int, OUT agrees boolean)
LANGUAGE plpgsql AS $$
DECLARE
  as_array text := 'SELECT ARRAY(SELECT q::text FROM (SELECT DISTINCT ON %s) q)';
  plan text;
  actual text[];
  expected text[];
BEGIN
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || format(as_array, format(query, 'h')) INTO plan;
  EXECUTE format(as_array, format(query, 'h')) INTO actual;
  EXECUTE format(as_array, format(query, 'plain')) INTO expected;
  SELECT plan LIKE '%Rows of Each Key%', cardinality(actual), actual = expected
  INTO last_only, rows, agrees;
END $$;

SELECT query, t.* FROM (VALUES
  ('(a, b) * FROM %s ORDER BY a, b, c DESC, n DESC'),
  ('(a, b) * FROM %s WHERE c <= 4 ORDER BY a DESC, b DESC, c DESC, n DESC'),
  ('(a, b) a, b, c FROM %s WHERE c BETWEEN 2 AND 6 AND a > 7 ORDER BY b, a, c DESC'),
  ('(a, b) * FROM %s WHERE a IN (3, 20) AND b IN (0, 3) AND c < 5 ORDER BY a, b, c DESC, n DESC'),
  ('(a) * FROM %s WHERE c <= 4 ORDER BY a, c DESC, n DESC'),
  -- In these, another row of a key may be the first.
  ('(a, b) * FROM %s ORDER BY a, b, c DESC, n'),
  ('(a, b) * FROM %s ORDER BY a, b, c, n'),
  ('(a, b) * FROM %s ORDER BY a, b, n DESC'),
  ('(a, b) * FROM %s ORDER BY a, b, c::oid DESC, n DESC'),
  ('(a, b) * FROM %s WHERE v IS NOT NULL ORDER BY a, b, c DESC, n DESC'),
  ('(a, b) * FROM %s WHERE n < 500 ORDER BY a, b, c DESC, n DESC'),
  ('(a, b) * FROM %s WHERE c IN (1, 8) ORDER BY a, b, c DESC, n DESC'),
  ('(a, b, c) * FROM %s ORDER BY a, b, c DESC, n DESC'),
  ('(a, b) a, count(*) OVER () FROM %s ORDER BY a, b, c DESC, n DESC')) q (query), try(query) t;

DROP FUNCTION try;
DROP TABLE plain;
DROP FOREIGN TABLE h;
