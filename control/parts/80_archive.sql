-- An archive has types, defaults and checks as SQL text, which these settings give one meaning.
CREATE PROCEDURE asof.archive(server name, tables regclass[])
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_archive'
  SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
  SET DateStyle = 'ISO' SET IntervalStyle = postgres SET extra_float_digits = 3;
COMMENT ON PROCEDURE asof.archive IS
  'uploads what the bucket lacks of one snapshot of the history tables, and commits';

CREATE PROCEDURE asof.restore(
  server name, schema name, commit_id bytea DEFAULT NULL, tables text[] DEFAULT NULL)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_restore'
  SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
  SET DateStyle = 'ISO' SET IntervalStyle = postgres SET array_nulls = on SET xmloption = content;
COMMENT ON PROCEDURE asof.restore IS
  'recreates the tables of an archive''s newest commit, or of the one given';

CREATE PROCEDURE asof.reindex(server name)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_reindex';
COMMENT ON PROCEDURE asof.reindex IS
  'rebuilds an archive''s commit index and object catalog from its bucket, and warns of damage';

CREATE PROCEDURE asof.reclaim(server name, keep interval)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_reclaim';
COMMENT ON PROCEDURE asof.reclaim IS
  'deletes an archive''s older commits, never the newest, and the objects that only they need';
