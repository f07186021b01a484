CREATE FUNCTION asof.expose(history regclass) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_expose';
COMMENT ON FUNCTION asof.expose IS 'makes a history table''s functions _at, _get_many and _diff';

CREATE FUNCTION asof.unexpose(history regclass) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_unexpose';
COMMENT ON FUNCTION asof.unexpose IS 'drops what asof.expose made';

CREATE FUNCTION asof.check_lengths(keys anyarray, checkpoints anycompatiblearray) RETURNS boolean
  LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'asof_check_lengths';
COMMENT ON FUNCTION asof.check_lengths IS 'for _get_many: raises an error if the lengths differ';

CREATE FUNCTION asof.check_horizon(history regclass, checkpoint "any") RETURNS boolean
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'asof_check_horizon';
COMMENT ON FUNCTION asof.check_horizon IS 'raises an error if the checkpoint is below the horizon';

CREATE FUNCTION asof.every_checkpoint_handler() RETURNS fdw_handler
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_every_checkpoint_handler';
COMMENT ON FUNCTION asof.every_checkpoint_handler IS 'serves the tables asof.every_<type>';
CREATE FOREIGN DATA WRAPPER asof_every_checkpoint HANDLER asof.every_checkpoint_handler;
CREATE SERVER asof_every_checkpoint FOREIGN DATA WRAPPER asof_every_checkpoint;
COMMENT ON FOREIGN DATA WRAPPER asof_every_checkpoint IS 'for the tables asof.every_<type>';
COMMENT ON SERVER asof_every_checkpoint IS 'for the tables asof.every_<type>';

CREATE FOREIGN TABLE asof.every_int4 (checkpoint integer) SERVER asof_every_checkpoint;
CREATE FOREIGN TABLE asof.every_int8 (checkpoint bigint) SERVER asof_every_checkpoint;
CREATE FOREIGN TABLE asof.every_date (checkpoint date) SERVER asof_every_checkpoint;
CREATE FOREIGN TABLE asof.every_timestamp (checkpoint timestamp) SERVER asof_every_checkpoint;
CREATE FOREIGN TABLE asof.every_timestamptz (checkpoint timestamptz) SERVER asof_every_checkpoint;
COMMENT ON FOREIGN TABLE asof.every_int4
  IS 'holds whichever checkpoint a query compares it with';
COMMENT ON FOREIGN TABLE asof.every_int8
  IS 'holds whichever checkpoint a query compares it with';
COMMENT ON FOREIGN TABLE asof.every_date
  IS 'holds whichever checkpoint a query compares it with';
COMMENT ON FOREIGN TABLE asof.every_timestamp
  IS 'holds whichever checkpoint a query compares it with';
COMMENT ON FOREIGN TABLE asof.every_timestamptz
  IS 'holds whichever checkpoint a query compares it with';
GRANT SELECT ON asof.every_int4, asof.every_int8, asof.every_date, asof.every_timestamp,
  asof.every_timestamptz TO PUBLIC;

CREATE FUNCTION asof.expose_before_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_expose_before_ddl';
CREATE FUNCTION asof.expose_after_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_expose_after_ddl';
COMMENT ON FUNCTION asof.expose_before_ddl IS 'keeps what asof.expose made in step with its table';
COMMENT ON FUNCTION asof.expose_after_ddl IS 'keeps what asof.expose made in step with its table';

-- By their names, each fires after its counterpart for the table's storage.
CREATE EVENT TRIGGER asof_expose_before_ddl ON ddl_command_start
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER SCHEMA', 'ALTER TABLE', 'DROP FOREIGN TABLE',
               'DROP TABLE')
  EXECUTE FUNCTION asof.expose_before_ddl();
CREATE EVENT TRIGGER asof_expose_after_ddl ON ddl_command_end
  WHEN TAG IN ('ALTER FOREIGN TABLE', 'ALTER SCHEMA', 'ALTER TABLE', 'COMMENT')
  EXECUTE FUNCTION asof.expose_after_ddl();
ALTER EVENT TRIGGER asof_expose_before_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER asof_expose_after_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER asof_expose_before_ddl IS 'keeps what asof.expose made in step with its table';
COMMENT ON EVENT TRIGGER asof_expose_after_ddl IS 'keeps what asof.expose made in step with its table';
