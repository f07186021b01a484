CREATE TYPE asof.footer_entry AS (
  region_id numeric, min_entry_id numeric, max_entry_id numeric, entry_count bigint,
  segment_offset numeric, segment_len numeric, segment_crc32 bigint);
COMMENT ON TYPE asof.footer_entry IS 'one region''s segment in an object';

CREATE FUNCTION asof.create_object_catalog(
  name text, release_region numeric DEFAULT 18446744073709551615) RETURNS regclass
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_create_object_catalog';
COMMENT ON FUNCTION asof.create_object_catalog IS
  'makes a foreign table that indexes the segments of numbered objects';

CREATE FUNCTION asof.insert_object(cat regclass, seq numeric, footer asof.footer_entry[])
  RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'asof_insert_object';
COMMENT ON FUNCTION asof.insert_object IS 'indexes an object';

CREATE FUNCTION asof.remove_object(cat regclass, seq numeric) RETURNS asof.footer_entry[]
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_remove_object';
COMMENT ON FUNCTION asof.remove_object IS 'forgets an object, and returns its footer';

CREATE FUNCTION asof.obsolete(cat regclass, region numeric, entry_id numeric) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_obsolete';
COMMENT ON FUNCTION asof.obsolete IS 'raises a region''s watermark';

CREATE FUNCTION asof.contains_object(cat regclass, seq numeric) RETURNS boolean
  LANGUAGE c STRICT STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_contains_object';
COMMENT ON FUNCTION asof.contains_object IS 'whether an object is indexed';

CREATE FUNCTION asof.objects_in_order(cat regclass)
  RETURNS TABLE (object_seq numeric, footer asof.footer_entry[])
  LANGUAGE c STRICT STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_objects_in_order';
COMMENT ON FUNCTION asof.objects_in_order IS 'every object with its footer, by sequence';

CREATE FUNCTION asof.reclaim_boundary(cat regclass, from_seq numeric) RETURNS numeric
  LANGUAGE c STRICT STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_reclaim_boundary';
COMMENT ON FUNCTION asof.reclaim_boundary IS
  'the first object from a sequence on that has a live segment';

CREATE FUNCTION asof.objects_for_entry_range(
  cat regclass, region numeric, first numeric, last numeric)
  RETURNS TABLE (object_seq numeric, region_id numeric, min_entry_id numeric, max_entry_id numeric,
                 entry_count bigint, segment_offset numeric, segment_len numeric,
                 segment_crc32 bigint)
  LANGUAGE c STRICT STABLE PARALLEL SAFE ROWS 10
  AS 'MODULE_PATHNAME', 'asof_objects_for_entry_range';
COMMENT ON FUNCTION asof.objects_for_entry_range IS
  'a region''s segments that overlap an inclusive range of entry ids, in order';

CREATE FUNCTION asof.region_max_entry_id(cat regclass, region numeric) RETURNS numeric
  LANGUAGE c STRICT STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_region_max_entry_id';
COMMENT ON FUNCTION asof.region_max_entry_id IS 'the largest entry id ever indexed for a region';

CREATE FUNCTION asof.next_object_seq(cat regclass) RETURNS numeric
  LANGUAGE c STRICT STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_next_object_seq';
COMMENT ON FUNCTION asof.next_object_seq IS
  'a sequence above every indexed object, whose entry ids are above every indexed one';
