CREATE FUNCTION asof.create_index(history regclass, columns text[]) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_create_index';

CREATE FUNCTION asof.drop_index(history regclass, columns text[]) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_drop_index';

CREATE FUNCTION asof.table_indexes(
  history regclass,
  OUT columns text[], OUT entry_count bigint, OUT pending_rows bigint, OUT bytes bigint)
  RETURNS SETOF record LANGUAGE c STRICT STABLE ROWS 2 AS 'MODULE_PATHNAME', 'asof_table_indexes';

CREATE VIEW asof.indexes AS
  SELECT t.relation, i.*, pg_catalog.pg_size_pretty(i.bytes) AS size
  FROM asof.readable_tables t, asof.table_indexes(t.relation) i;

GRANT SELECT ON asof.indexes TO PUBLIC;

COMMENT ON FUNCTION asof.create_index IS 'makes a secondary index on columns of a history table';
COMMENT ON FUNCTION asof.drop_index IS 'removes the secondary index on exactly these columns';
COMMENT ON FUNCTION asof.table_indexes IS 'one table''s rows of asof.indexes';
COMMENT ON VIEW asof.indexes IS 'the secondary indexes of history tables, and their sizes';
