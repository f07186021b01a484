CREATE FUNCTION asof.create_commit_index(name text) RETURNS regclass
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'asof_create_commit_index';
COMMENT ON FUNCTION asof.create_commit_index IS 'makes a foreign table that indexes commits';

CREATE FUNCTION asof.parents_of(idx regclass, id bytea) RETURNS bytea[]
  LANGUAGE c STRICT STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_parents_of';
COMMENT ON FUNCTION asof.parents_of IS 'a commit''s parents; NULL if it is not indexed';

CREATE FUNCTION asof.commits_between(
  idx regclass, from_time timestamptz, to_time timestamptz, max_rows bigint DEFAULT 100,
  level integer DEFAULT NULL)
  RETURNS TABLE (id bytea, parents bytea[], committed_at timestamptz, checkpoint bigint,
                 level integer, operations bigint, raw_bytes bigint, stored_bytes bigint,
                 label text, actor text)
  LANGUAGE c STABLE PARALLEL SAFE ROWS 100 AS 'MODULE_PATHNAME', 'asof_commits_between';
COMMENT ON FUNCTION asof.commits_between IS
  'the commits in an inclusive span of time, newest first';

CREATE FUNCTION asof.commit_at(idx regclass, moment timestamptz, tip bytea DEFAULT NULL)
  RETURNS bytea LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_commit_at';
COMMENT ON FUNCTION asof.commit_at IS
  'the commit in force at a moment; with a tip, along its first parents';

CREATE FUNCTION asof.checkpoint_at(idx regclass, moment timestamptz) RETURNS bigint
  LANGUAGE c STRICT STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'asof_checkpoint_at';
COMMENT ON FUNCTION asof.checkpoint_at IS 'the checkpoint of the commit in force at a moment';

-- Restricted, since each worker would have to load a graph of its own.
CREATE FUNCTION asof.merge_base(idx regclass, a bytea, b bytea) RETURNS SETOF bytea
  LANGUAGE c STRICT STABLE PARALLEL RESTRICTED COST 1000 ROWS 1
  AS 'MODULE_PATHNAME', 'asof_merge_base';
COMMENT ON FUNCTION asof.merge_base IS 'the best common ancestors of two commits';

CREATE FUNCTION asof.is_ancestor(idx regclass, a bytea, b bytea) RETURNS boolean
  LANGUAGE c STRICT STABLE PARALLEL RESTRICTED COST 1000 AS 'MODULE_PATHNAME', 'asof_is_ancestor';
COMMENT ON FUNCTION asof.is_ancestor IS 'whether a is b or one of its ancestors';
