\pset null NULL
SELECT asof.bitmap('{}') AS empty, asof.bitmap('{7,3,7}') AS two;
SELECT asof.bitmap_values(asof.bitmap('{4294967295,65536,0,65535,0}')) AS sorted,
       asof.bitmap_values(asof.bitmap('{}')) = '{}' AS empty,
       asof.bitmap_values(asof.bitmap('{{4,3},{2,1}}')) AS flattened,
       asof.bitmap(NULL) AS bitmap, asof.bitmap_values(NULL) AS "values";

-- A rank counts the bits below the offset.
SELECT o, asof.overlay_rank(asof.bitmap('{0,5,65536,4294967295}'), o)
FROM unnest('{0,1,5,65536,65537,4294967295,NULL}'::bigint[]) o;

-- Arrays, bitsets and runs.
WITH member AS (
  SELECT o, row_number() OVER (ORDER BY o) - 1 AS rank FROM generate_series(0::bigint, 250000) o
  WHERE CASE o / 65536 WHEN 0 THEN o % 100 = 0 WHEN 1 THEN o % 3 = 0 WHEN 3 THEN o % 1000 < 900 END),
coverage AS MATERIALIZED (SELECT asof.bitmap(array_agg(o)) AS bitmap FROM member)
SELECT count(rank) AS covered,
       count(*) FILTER (WHERE asof.overlay_rank((TABLE coverage), o) IS DISTINCT FROM rank) AS wrong
FROM generate_series(0::bigint, 270000) o LEFT JOIN member USING (o);

SELECT asof.bitmap('{-1}');
\echo :SQLSTATE
SELECT asof.bitmap('{4294967296}');
SELECT asof.overlay_rank(asof.bitmap('{0}'), 4294967296);
SELECT asof.bitmap('{1,NULL}');
\echo :SQLSTATE
SELECT asof.overlay_rank('\x3a30', 0);
\echo :SQLSTATE

CREATE FUNCTION fault_in(bitmap bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
BEGIN
  RETURN asof.bitmap_values(bitmap);
EXCEPTION WHEN invalid_binary_representation THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN detail;
END $$;
SELECT what, fault_in(decode(hex, 'hex')) FROM (VALUES
  ('sound array',   '3a300000 01000000 0000 0100 10000000 0300 0700'),
  ('sound runs',    '3b300000 01 0000 0300 0200 0300 0100 0900 0100'),
  ('nothing',       ''),
  ('truncated',     '3a300000 01000000 0000 0100 10000000 0300 07'),
  ('trailing',      '3a300000 01000000 0000 0100 10000000 0300 0700 00'),
  ('cookie',        '3c300000 00000000'),
  ('huge',          '3a300000 ffffffff'),
  ('unsorted',      '3a300000 01000000 0000 0100 10000000 0700 0300'),
  ('unsorted keys', '3a300000 02000000 0100 0000 0000 0000 18000000 1a000000 0300 0700'),
  ('position',      '3a300000 01000000 0000 0100 11000000 0300 0700'),
  ('bitset count',  '3a300000 01000000 0000 0010 10000000' || repeat('00', 8192)),
  ('run overlap',   '3b300000 01 0000 0300 0200 0300 0100 0400 0100'),
  ('run overflow',  '3b300000 01 0000 0100 0100 ffff 0100')) cases (what, hex);
DROP FUNCTION fault_in;

-- Every offset there is fits in a bitmap of 900 kB, but not in an array.
CREATE FUNCTION le(n integer, size integer) RETURNS bytea LANGUAGE sql IMMUTABLE
  RETURN substr(int4send((n << 24) | ((n & 65280) << 8) | ((n >> 8) & 65280)), 1, size);
CREATE TABLE everything AS
  SELECT '\x3b30ffff'::bytea || decode(repeat('ff', 8192), 'hex')
         || string_agg(le(k, 2) || '\xffff', '' ORDER BY k)
         || string_agg(le(4 + 8192 + 8 * 65536 + 6 * k, 4), '' ORDER BY k)
         || decode(repeat('01000000ffff', 65536), 'hex') AS bitmap
  FROM generate_series(0, 65535) k;
SELECT asof.overlay_rank(bitmap, 4294967295) FROM everything;
SELECT asof.bitmap_values(bitmap) FROM everything;
\echo :SQLSTATE
DROP TABLE everything;
DROP FUNCTION le;
