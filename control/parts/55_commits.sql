CREATE FUNCTION asof.create_commit_index(name text) RETURNS regclass
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_create_commit_index';
COMMENT ON FUNCTION asof.create_commit_index IS 'makes a foreign table that indexes commits';
