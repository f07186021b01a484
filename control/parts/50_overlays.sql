CREATE TYPE asof.overlay AS (committed_version bigint, fields integer[], coverage bytea[]);

CREATE FUNCTION asof.bitmap(offsets bigint[]) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_bitmap';
CREATE FUNCTION asof.bitmap_values(bitmap bytea) RETURNS bigint[]
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_bitmap_values';
CREATE FUNCTION asof.overlay_rank(coverage bytea, row_offset bigint) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_overlay_rank';

CREATE FUNCTION asof.overlay_resolve(overlays asof.overlay[], field integer, offsets bigint[])
  RETURNS TABLE (row_offset bigint, "overlay" integer, rank bigint)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 100 AS 'MODULE_PATHNAME', 'asof_overlay_resolve';
CREATE FUNCTION asof.sort_overlays(overlays asof.overlay[]) RETURNS asof.overlay[]
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_sort_overlays';
CREATE FUNCTION asof.verify_overlays(overlays asof.overlay[]) RETURNS void
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_verify_overlays';
CREATE FUNCTION asof.tombstone_overlay_fields(overlays asof.overlay[], fields integer[])
  RETURNS asof.overlay[]
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_tombstone_overlay_fields';

COMMENT ON TYPE asof.overlay IS 'which cells an overlay gives new values to';
COMMENT ON FUNCTION asof.bitmap IS 'the offsets as a portable Roaring bitmap';
COMMENT ON FUNCTION asof.bitmap_values IS 'a bitmap''s offsets, sorted';
COMMENT ON FUNCTION asof.overlay_rank IS 'the count of covered offsets below a covered one';
COMMENT ON FUNCTION asof.overlay_resolve IS 'for each offset, the overlay that holds its cell, and where';
COMMENT ON FUNCTION asof.sort_overlays IS 'the overlays, newest last';
COMMENT ON FUNCTION asof.verify_overlays IS 'an error unless the overlays are newest last';
COMMENT ON FUNCTION asof.tombstone_overlay_fields IS 'the overlays without the fields'' values';
