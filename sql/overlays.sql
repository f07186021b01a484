\pset null NULL
CREATE FUNCTION make(version bigint, fields integer[], VARIADIC coverage text[])
  RETURNS asof.overlay LANGUAGE sql IMMUTABLE
  RETURN ROW(version, fields, ARRAY(SELECT asof.bitmap(c::bigint[]) FROM unnest(coverage) c));
CREATE FUNCTION show(overlays asof.overlay[])
  RETURNS TABLE (version bigint, fields integer[], coverage text[]) LANGUAGE sql AS $$
  SELECT committed_version, fields, ARRAY(SELECT asof.bitmap_values(c)::text FROM unnest(coverage) c)
  FROM unnest(overlays)
$$;
SELECT ARRAY[make(7, '{1,2}', '{10,20}'),
             make(5, '{2,1}', '{10,50}', '{5,10,30}'),
             make(7, '{1}', '{1,2,20}'),
             make(6, '{-2,3}', '{10,40}', '{40}')] AS list \gset

-- The highest version wins, then the later place. Rows follow the offsets as given.
SELECT * FROM asof.overlay_resolve(:'list', 1, '{30,10,20,40,10,4294967295}');
SELECT field, r.* FROM unnest('{2,3,4,-2}'::int[]) field,
  asof.overlay_resolve(:'list', field, '{10,40,50}') r;
SELECT asof.overlay_resolve(:'list', 1, '{20,21}');
SELECT * FROM asof.overlay_resolve('{}', 1, '{3}');
SELECT * FROM asof.overlay_resolve(:'list', 1, '{}');
SELECT * FROM asof.overlay_resolve(NULL, 1, '{3}');
-- A place counts from 1, whatever the array's bounds.
SELECT * FROM asof.overlay_resolve(('[5:8]=' || :'list')::asof.overlay[], 1, '{20}');

SELECT * FROM show(asof.sort_overlays(:'list'));
SELECT asof.verify_overlays(asof.sort_overlays(:'list')), asof.verify_overlays('{}'),
       asof.sort_overlays('{}');
SELECT asof.verify_overlays(:'list');
\echo :SQLSTATE

-- Tombstones keep the other fields' coverage in place, and drop an overlay with nothing else.
SELECT * FROM show(asof.tombstone_overlay_fields(:'list', '{1,9}'));
SELECT * FROM asof.overlay_resolve(asof.tombstone_overlay_fields(:'list', '{2}'), 1, '{30}');
SELECT asof.tombstone_overlay_fields(:'list', '{3,2,1}') AS everything,
       asof.tombstone_overlay_fields(:'list', '{}') = :'list' AS nothing;

SELECT asof.overlay_resolve(ARRAY[make(1, '{1,2,3}', '{1}', '{2}')], 1, '{1}');
\echo :SQLSTATE
SELECT asof.sort_overlays(ARRAY[(1, '{1}', '{}')::asof.overlay]);
SELECT asof.verify_overlays(ARRAY[make(1, '{4,4}', '{1}', '{2}')]);
-- Even a bitmap that the answer does not need.
SELECT asof.overlay_resolve(
  ARRAY[make(1, '{1}', '{1}'), (2, '{2,3}', ARRAY[asof.bitmap('{}'), '\x00'])::asof.overlay], 1, '{1}');
SELECT asof.sort_overlays(ARRAY[(NULL, '{1}', ARRAY[asof.bitmap('{}')])::asof.overlay]);
\set VERBOSITY terse
SELECT asof.sort_overlays(ARRAY[make(1, '{1}', '{1}'), NULL]);
SELECT asof.sort_overlays(ARRAY[make(1, NULL, '{1}')]);
SELECT asof.sort_overlays(ARRAY[make(1, '{1,NULL}', '{1}')]);
SELECT asof.sort_overlays(ARRAY[(1, '{1}', NULL)::asof.overlay]);
SELECT asof.sort_overlays(ARRAY[(1, '{1}', '{NULL}')::asof.overlay]);
SELECT asof.sort_overlays(ARRAY[[make(1, '{1}', '{1}')]]);
SELECT asof.sort_overlays(ARRAY[make(1, '{{1},{2}}', '{1}')]);
SELECT asof.overlay_resolve(:'list', 1, '{1,NULL}');
SELECT asof.overlay_resolve(:'list', 1, '{1,-1}');
SELECT asof.tombstone_overlay_fields(:'list', '{NULL}');
BEGIN;
ALTER TYPE asof.overlay DROP ATTRIBUTE fields;
SELECT asof.sort_overlays('{}');
ROLLBACK;

-- Ten billion probes, which can be cancelled.
SELECT array_agg(make(v, '{1}', '{0}')) AS many FROM generate_series(1, 10000) v \gset
SET statement_timeout = '200ms';
SELECT count(*) FROM asof.overlay_resolve(:'many', 1, array_fill(1::bigint, '{1000000}'));
RESET statement_timeout;

SELECT proname, provolatile, proparallel, proisstrict FROM pg_proc
WHERE pronamespace = 'asof'::regnamespace AND proname ~ 'bitmap|overlay_|_overlay' AND proname !~ 'table' ORDER BY 1;
DROP FUNCTION make, show;
