\echo Use "CREATE EXTENSION asof_fdw" to load this file. \quit

GRANT USAGE ON SCHEMA asof TO PUBLIC;

CREATE FUNCTION asof.fdw_handler() RETURNS fdw_handler
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_fdw_handler';

CREATE FUNCTION asof.fdw_validator(options text[], catalog oid) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_fdw_validator';

CREATE FOREIGN DATA WRAPPER asof_fdw HANDLER asof.fdw_handler VALIDATOR asof.fdw_validator;
CREATE SERVER asof FOREIGN DATA WRAPPER asof_fdw;
GRANT USAGE ON FOREIGN SERVER asof TO PUBLIC;

-- Storage

CREATE SCHEMA asof_storage;
COMMENT ON SCHEMA asof_storage IS 'the heap tables that hold the rows of history tables';
-- A table's owner must be able to dump its storage.
GRANT USAGE ON SCHEMA asof_storage TO PUBLIC;

-- The server trusts the values inside a page, so SQL may make one only for a role that can restore.
CREATE DOMAIN asof_storage.page AS bytea
  CONSTRAINT written_by_asof_fdw CHECK (pg_catalog.has_schema_privilege('asof_storage', 'CREATE'));

CREATE FUNCTION asof.before_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_before_ddl';
CREATE FUNCTION asof.after_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_after_ddl';

CREATE EVENT TRIGGER asof_before_ddl ON ddl_command_start
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE', 'ALTER TYPE', 'DROP EXTENSION',
               'DROP FOREIGN DATA WRAPPER', 'DROP FOREIGN TABLE', 'DROP OWNED', 'DROP SCHEMA',
               'DROP SERVER', 'DROP TABLE')
  EXECUTE FUNCTION asof.before_ddl();
CREATE EVENT TRIGGER asof_after_ddl ON ddl_command_end
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER MATERIALIZED VIEW', 'ALTER TABLE', 'ALTER TYPE',
               'ALTER VIEW', 'CREATE FOREIGN TABLE', 'CREATE TABLE')
  EXECUTE FUNCTION asof.after_ddl();
-- Under session_replication_role = replica too.
ALTER EVENT TRIGGER asof_before_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER asof_after_ddl ENABLE ALWAYS;

-- Reading

-- These plan as valid @> checkpoint, which itself refuses 1200 and reads an untyped $1 as a range.
CREATE FUNCTION asof.at_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_at_support';
CREATE FUNCTION asof.at(valid int4range, checkpoint integer) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid int8range, checkpoint bigint) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid daterange, checkpoint date) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid tsrange, checkpoint timestamp) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';
CREATE FUNCTION asof.at(valid tstzrange, checkpoint timestamptz) RETURNS boolean
  LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE SUPPORT asof.at_support AS 'range_contains_elem';

CREATE FUNCTION asof.floor(history anyelement, key "any", checkpoint "any") RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';
-- An untyped literal or parameter picks text, which the column's input function then reads.
CREATE FUNCTION asof.floor(history anyelement, key text, checkpoint "any") RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';
CREATE FUNCTION asof.floor(history anyelement, key "any", checkpoint text) RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';
CREATE FUNCTION asof.floor(history anyelement, key text, checkpoint text) RETURNS SETOF anyelement
  LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_floor';

CREATE FUNCTION asof.floor_many(history anyelement, keys "any", checkpoint "any")
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';
CREATE FUNCTION asof.floor_many(history anyelement, keys text, checkpoint "any")
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';
CREATE FUNCTION asof.floor_many(history anyelement, keys "any", checkpoint text)
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';
CREATE FUNCTION asof.floor_many(history anyelement, keys text, checkpoint text)
  RETURNS SETOF anyelement LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'asof_floor_many';

-- Upkeep and inspection

CREATE FUNCTION asof.rewind(history regclass, checkpoint "any") RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_rewind';
CREATE FUNCTION asof.rewind(history regclass, checkpoint text) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_rewind';

CREATE FUNCTION asof.compact(history regclass) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_compact';

CREATE FUNCTION asof.verify(history regclass) RETURNS TABLE (segment bigint, problem text)
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_verify';

CREATE FUNCTION asof.table_summary(
  history regclass,
  OUT min_checkpoint text, OUT max_checkpoint text, OUT horizon text, OUT rewinds bigint,
  OUT segment_count bigint, OUT live_bytes bigint, OUT disk_bytes bigint, OUT merging boolean)
  RETURNS SETOF record LANGUAGE c STRICT STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_table_summary';

-- Apart from the summary, so that it runs only when asked for: it may have to read rows.
CREATE FUNCTION asof.row_count(history regclass) RETURNS bigint
  LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'asof_row_count';

CREATE FUNCTION asof.table_segments(
  history regclass,
  OUT segment bigint, OUT first_write bigint, OUT last_write bigint, OUT row_count bigint,
  OUT key_count bigint, OUT min_checkpoint text, OUT max_checkpoint text, OUT block_count bigint,
  OUT bytes bigint)
  RETURNS SETOF record LANGUAGE c STRICT STABLE ROWS 10 AS 'MODULE_PATHNAME', 'asof_table_segments';

CREATE VIEW asof.readable_tables AS
  SELECT t.ftrelid::regclass AS relation
  FROM pg_catalog.pg_foreign_table t
  JOIN pg_catalog.pg_foreign_server s ON s.oid = t.ftserver
  JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw
  WHERE w.fdwhandler = 'asof.fdw_handler'::regproc
    AND pg_catalog.has_table_privilege(t.ftrelid, 'SELECT')
  OFFSET 0;

-- A table that cannot be opened has NULLs; reading it tells why.
CREATE VIEW asof.tables AS
  SELECT t.relation, asof.row_count(t.relation) AS row_count, s.*
  FROM asof.readable_tables t LEFT JOIN asof.table_summary(t.relation) s ON true;

CREATE VIEW asof.segments AS
  SELECT t.relation, s.* FROM asof.readable_tables t, asof.table_segments(t.relation) s;

GRANT SELECT ON asof.tables, asof.segments TO PUBLIC;

-- Overlays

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
