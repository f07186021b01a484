-- A large unordered scan tests its filter before it builds rows. A plain table has the answers.
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), n int, t text)
  SERVER asof;
CREATE TABLE plain AS
  SELECT i AS k, i % 7 AS c, nullif(i % 50, 3) AS n, (i % 11)::text AS t FROM generate_series(1, 70000) i;
INSERT INTO h SELECT * FROM plain WHERE k % 3 > 0;
INSERT INTO h SELECT * FROM plain WHERE k % 3 = 0;
ANALYZE h;

BEGIN;
UPDATE h SET n = 7, t = t || '!' WHERE (k + c) % 100 = 1;
UPDATE plain SET n = 7, t = t || '!' WHERE (k + c) % 100 = 1;
DELETE FROM h WHERE t = '5' AND n > 40;
DELETE FROM plain WHERE t = '5' AND n > 40;

SELECT count(*) FROM ((TABLE h EXCEPT ALL TABLE plain) UNION ALL (TABLE plain EXCEPT ALL TABLE h)) differing;
SELECT (SELECT (count(*), sum(k), sum(length(t))) FROM h WHERE n < 8) =
       (SELECT (count(*), sum(k), sum(length(t))) FROM plain WHERE n < 8) AS same;

-- The counts add up to the table's.
SELECT count(*) FILTER (WHERE n < 8) AS passed, count(*) FILTER (WHERE n < 8 IS NOT TRUE) AS removed FROM plain;
CREATE FUNCTION counts(query text) RETURNS TABLE (passed numeric, removed numeric) LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
  RETURN QUERY SELECT round((plan #> '{0,Plan,Actual Rows}')::numeric),
                      (plan #> '{0,Plan,Rows Removed by Filter}')::numeric;
END $$;
SELECT * FROM counts('SELECT * FROM h WHERE n < 8');
ROLLBACK;

-- `valid` depends on the rows that the filter rules out, and so does the state.
CREATE FOREIGN TABLE v (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), n int,
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO v SELECT i % 5000, i / 5000, i % 97 FROM generate_series(0, 19999) i;
INSERT INTO v SELECT i % 5000, i / 5000, i % 97 FROM generate_series(20000, 29999) i;
ANALYZE v;
CREATE TABLE all_v AS TABLE v;
SELECT ARRAY(SELECT v::text FROM (SELECT * FROM v WHERE n = 5 OFFSET 0) v ORDER BY 1) =
       ARRAY(SELECT v::text FROM all_v v WHERE n = 5 ORDER BY 1) AS same;
SELECT ARRAY(SELECT v::text FROM (SELECT * FROM v WHERE n = 5 AND valid @> 4 OFFSET 0) v ORDER BY 1) =
       ARRAY(SELECT v::text FROM all_v v WHERE n = 5 AND valid @> 4 ORDER BY 1) AS same;
DROP TABLE all_v;
DROP FOREIGN TABLE v;

DROP TABLE plain;
DROP FOREIGN TABLE h;
