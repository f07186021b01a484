-- A parsed bitmap or list is kept between rows, and never outlasts a change of the argument.
-- Bitmap n has n offsets below 100, and all are equally long.
CREATE FUNCTION nth(n integer, padding integer DEFAULT 0) RETURNS bytea LANGUAGE sql IMMUTABLE
  RETURN asof.bitmap(ARRAY(SELECT 100 + 2 * (i - n) FROM generate_series(0, 9 + padding) i));
CREATE FUNCTION list(bitmap bytea) RETURNS asof.overlay[] LANGUAGE sql IMMUTABLE
  RETURN ARRAY[(1, '{1}', ARRAY[bitmap])::asof.overlay];

SELECT n, asof.overlay_rank(nth(n), 100), r.rank
FROM unnest('{1,1,2,1,3}'::int[]) n, asof.overlay_resolve(list(nth(n)), 1, '{100}') r;

-- Short, compressed and out of line.
CREATE TABLE stored (n integer, bitmap bytea, overlays asof.overlay[]);
INSERT INTO stored SELECT n, nth(n, padding), list(nth(n, padding))
  FROM (VALUES (1, 0), (2, 0), (3, 20000), (4, 20000)) v (n, padding);
ALTER TABLE stored ALTER bitmap SET STORAGE EXTERNAL, ALTER overlays SET STORAGE EXTERNAL;
INSERT INTO stored SELECT n, nth(n, 20000), list(nth(n, 20000)) FROM generate_series(5, 6) n;
SELECT n, pg_column_compression(bitmap) IS NOT NULL AS compressed, asof.overlay_rank(bitmap, 100),
       r.rank, asof.sort_overlays(overlays) = overlays AS sorted,
       asof.tombstone_overlay_fields(overlays, '{2}') = overlays AS untouched
FROM stored, asof.overlay_resolve(overlays, 1, '{100}') r;

-- A sub-select that is run again.
SELECT i, (SELECT asof.overlay_rank((SELECT bitmap FROM stored WHERE n = i), 100))
FROM generate_series(1, 3) i;

SET plan_cache_mode = force_generic_plan;
PREPARE ranks (bytea) AS SELECT asof.overlay_rank($1, o) FROM unnest('{100,102}'::int[]) o;
EXECUTE ranks (nth(1));
EXECUTE ranks (nth(5));

-- Variables look like parameters, and their call sites outlive errors and calls.
CREATE FUNCTION ranks_of(VARIADIC bitmaps bytea[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  bitmap bytea;
  overlays asof.overlay[] := list(NULL);
  rank bigint;
  result text[];
BEGIN
  FOREACH bitmap IN ARRAY bitmaps LOOP
    BEGIN
      rank := asof.overlay_rank(bitmap, 100);
      overlays[1] := ROW(1, '{1}', ARRAY[bitmap]);
      result := result || (rank || '=' || (SELECT r.rank FROM asof.overlay_resolve(overlays, 1, '{100}') r));
    EXCEPTION WHEN invalid_binary_representation THEN
      result := result || 'bad'::text;
    END;
  END LOOP;
  RETURN result;
END $$;
SELECT ranks_of(nth(1), nth(2), '\x00', '\x00', nth(2), nth(3)), ranks_of(nth(4));

-- An array that is changed in place.
DO $$
DECLARE
  overlays asof.overlay[] := list(nth(1));
BEGIN
  FOR version IN 1..3 LOOP
    overlays[1].committed_version := version;
    RAISE NOTICE '%', (asof.sort_overlays(overlays))[1].committed_version;
  END LOOP;
END $$;
RESET plan_cache_mode;

-- Parsing 65,536 containers for each row would take many minutes.
SELECT asof.bitmap(array_agg(k * 65536)) AS wide FROM generate_series(0::bigint, 65535) k \gset
SET statement_timeout = '30s';
SELECT sum(asof.overlay_rank(:'wide', k * 65536)) FROM generate_series(0::bigint, 65535) k;
SELECT sum(rank) FROM generate_series(0::bigint, 65535) k,
  asof.overlay_resolve(list(:'wide'), 1, ARRAY[k * 65536]);
UPDATE stored SET bitmap = :'wide' WHERE n = 1;
SELECT sum(asof.overlay_rank(bitmap, k * 65536)) FROM stored, generate_series(0::bigint, 65535) k
WHERE n = 1;
RESET statement_timeout;

DROP TABLE stored;
DROP FUNCTION ranks_of, list, nth;
