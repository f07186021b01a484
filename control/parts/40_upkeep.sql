CREATE FUNCTION asof.prune(history regclass, horizon "any") RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_prune';
CREATE FUNCTION asof.prune(history regclass, horizon text) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_prune';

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
  OUT horizon text, OUT rewinds bigint, OUT segment_count bigint, OUT live_bytes bigint,
  OUT disk_bytes bigint, OUT merging boolean)
  RETURNS SETOF record LANGUAGE c STRICT STABLE ROWS 1 AS 'MODULE_PATHNAME', 'asof_table_summary';

-- These two are apart from the summary, so that they run only when asked for: they may read rows.
CREATE FUNCTION asof.checkpoint_bounds(history regclass) RETURNS text[]
  LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'asof_checkpoint_bounds';
CREATE FUNCTION asof.row_count(history regclass) RETURNS bigint
  LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'asof_row_count';

CREATE FUNCTION asof.table_segments(
  history regclass,
  OUT segment bigint, OUT first_write bigint, OUT last_write bigint, OUT row_count bigint,
  OUT key_count bigint, OUT min_checkpoint text, OUT max_checkpoint text, OUT block_count bigint,
  OUT bytes bigint)
  RETURNS SETOF record LANGUAGE c STRICT STABLE ROWS 10 AS 'MODULE_PATHNAME', 'asof_table_segments';

CREATE FUNCTION asof.table_overlays(
  history regclass,
  OUT segment bigint, OUT committed_version bigint, OUT fields integer[], OUT columns text[],
  OUT row_count bigint, OUT deleted_count bigint, OUT bytes bigint)
  RETURNS SETOF record LANGUAGE c STRICT STABLE ROWS 10 AS 'MODULE_PATHNAME', 'asof_table_overlays';

CREATE VIEW asof.readable_tables AS
  SELECT t.ftrelid::regclass AS relation
  FROM pg_catalog.pg_foreign_table t
  JOIN pg_catalog.pg_foreign_server s ON s.oid = t.ftserver
  JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw
  WHERE w.fdwhandler = 'asof.fdw_handler'::regproc
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_options_to_table(t.ftoptions) WHERE option_name = 'kind')
    AND pg_catalog.has_table_privilege(t.ftrelid, 'SELECT')
  OFFSET 0;

-- A table that cannot be opened has NULLs; reading it tells why.
CREATE VIEW asof.tables AS
  SELECT t.relation, asof.row_count(t.relation) AS row_count,
         t.bounds[1] AS min_checkpoint, t.bounds[2] AS max_checkpoint, s.*
  FROM (SELECT relation, asof.checkpoint_bounds(relation) AS bounds
        FROM asof.readable_tables OFFSET 0) t
  LEFT JOIN asof.table_summary(t.relation) s ON true;

CREATE VIEW asof.segments AS
  SELECT t.relation, s.* FROM asof.readable_tables t, asof.table_segments(t.relation) s;

CREATE VIEW asof.overlays AS
  SELECT t.relation, o.* FROM asof.readable_tables t, asof.table_overlays(t.relation) o;

GRANT SELECT ON asof.tables, asof.segments, asof.overlays TO PUBLIC;

COMMENT ON FUNCTION asof.prune(regclass, "any")
  IS 'removes the rows that no answer at or above the horizon needs';
COMMENT ON FUNCTION asof.prune(regclass, text)
  IS 'removes the rows that no answer at or above the horizon needs';
COMMENT ON FUNCTION asof.rewind(regclass, "any")
  IS 'removes every row after the checkpoint';
COMMENT ON FUNCTION asof.rewind(regclass, text)
  IS 'removes every row after the checkpoint';
COMMENT ON FUNCTION asof.compact IS 'finishes all merging, so that no segment holds an erased row';
COMMENT ON FUNCTION asof.verify IS 'a row for each fault in a history table''s stored data';
COMMENT ON FUNCTION asof.table_summary IS 'the columns of asof.tables that need no row to be read';
COMMENT ON FUNCTION asof.checkpoint_bounds IS 'the lowest and highest checkpoint of a history table''s rows';
COMMENT ON FUNCTION asof.row_count IS 'the exact count of a history table''s rows';
COMMENT ON FUNCTION asof.table_segments IS 'one table''s rows of asof.segments';
COMMENT ON FUNCTION asof.table_overlays IS 'one table''s rows of asof.overlays';
COMMENT ON VIEW asof.readable_tables IS 'the history tables that the user may read';
COMMENT ON VIEW asof.tables IS 'the rows, checkpoints, horizon and size of each history table';
COMMENT ON VIEW asof.segments IS 'the sorted runs of rows that history tables are stored in';
COMMENT ON VIEW asof.overlays IS 'the updates and deletions that no merge has folded in yet';
