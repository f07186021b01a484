CREATE FUNCTION asof.table_columns(
  history regclass, OUT name text, OUT role text, OUT raw_bytes bigint, OUT stored_bytes bigint)
  RETURNS SETOF record LANGUAGE c STRICT STABLE ROWS 10 AS 'MODULE_PATHNAME', 'asof_table_columns';

CREATE VIEW asof.columns AS
  SELECT t.relation, c.*, pg_catalog.pg_size_pretty(c.stored_bytes) AS size,
         pg_catalog.round(c.raw_bytes / NULLIF(c.stored_bytes, 0)::numeric, 1) AS compression
  FROM asof.readable_tables t, asof.table_columns(t.relation) c;

CREATE VIEW asof.progress AS
  SELECT p.pid, t.relation, p.work, p.rows_done, p.rows_total,
         pg_catalog.round(100.0 * p.rows_done / NULLIF(p.rows_total, 0), 1) AS percent
  FROM (SELECT pid, datname, relid, 'indexing', tuples_done, tuples_total
        FROM pg_catalog.pg_stat_progress_create_index
        UNION ALL
        SELECT pid, datname, relid, 'merging', heap_blks_scanned, heap_blks_total
        FROM pg_catalog.pg_stat_progress_cluster) p (pid, datname, relid, work, rows_done, rows_total)
  JOIN asof.readable_tables t ON t.relation::oid = p.relid
  WHERE p.datname = pg_catalog.current_database();

GRANT SELECT ON asof.columns, asof.progress TO PUBLIC;

COMMENT ON FUNCTION asof.table_columns IS 'one table''s rows of asof.columns';
COMMENT ON VIEW asof.columns IS 'the size and compression of each column of each history table';
COMMENT ON VIEW asof.progress IS 'how far each running merge, compaction and index build has got';
