\echo Use "CREATE EXTENSION asof_fdw" to load this file. \quit

GRANT USAGE ON SCHEMA asof TO PUBLIC;

CREATE FUNCTION asof.fdw_handler() RETURNS fdw_handler
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_fdw_handler';

CREATE FUNCTION asof.fdw_validator(options text[], catalog oid) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_fdw_validator';

CREATE FOREIGN DATA WRAPPER asof_fdw HANDLER asof.fdw_handler VALIDATOR asof.fdw_validator;
CREATE SERVER asof FOREIGN DATA WRAPPER asof_fdw;
GRANT USAGE ON FOREIGN SERVER asof TO PUBLIC;

COMMENT ON FUNCTION asof.fdw_handler IS 'the handler of asof_fdw';
COMMENT ON FUNCTION asof.fdw_validator IS 'checks the options of asof_fdw';
COMMENT ON SCHEMA asof IS 'the functions and views of asof_fdw';
COMMENT ON FOREIGN DATA WRAPPER asof_fdw IS 'history tables; a server with a url is an archive';
COMMENT ON SERVER asof IS 'the server to name in CREATE FOREIGN TABLE, for a history table';
