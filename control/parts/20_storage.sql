CREATE SCHEMA asof_storage;
COMMENT ON SCHEMA asof_storage IS 'the heap tables that hold the rows of asof_fdw''s foreign tables';
-- A table's owner must be able to dump its storage.
GRANT USAGE ON SCHEMA asof_storage TO PUBLIC;

CREATE FUNCTION asof_storage.admit_page() RETURNS boolean
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_admit_page';
COMMENT ON FUNCTION asof_storage.admit_page IS 'whether the role may write to storage, as a restore does';

-- The server trusts the values inside a page, so SQL may make one only for a role that can restore.
CREATE DOMAIN asof_storage.page AS bytea
  CONSTRAINT written_by_asof_fdw CHECK (asof_storage.admit_page());

CREATE FUNCTION asof.before_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_before_ddl';
CREATE FUNCTION asof.after_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_after_ddl';

CREATE EVENT TRIGGER asof_before_ddl ON ddl_command_start
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER TABLE', 'ALTER TYPE', 'CREATE INDEX', 'DROP EXTENSION',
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

COMMENT ON FUNCTION asof.before_ddl IS 'refuses what would give stored rows another meaning';
COMMENT ON FUNCTION asof.after_ddl IS 'keeps a table''s storage in step with its definition';
COMMENT ON EVENT TRIGGER asof_before_ddl IS 'refuses what would give stored rows another meaning';
COMMENT ON EVENT TRIGGER asof_after_ddl IS 'keeps a table''s storage in step with its definition';
