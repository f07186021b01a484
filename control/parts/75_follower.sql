CREATE FUNCTION asof.check_source(conninfo text, publication text)
  RETURNS TABLE (check_name text, subject text, ok boolean, detail text, hint text)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_check_source';
COMMENT ON FUNCTION asof.check_source IS 'lists the checks that asof.follow would make';

CREATE PROCEDURE asof.follow(job_id text, conninfo text, publication text, slot text DEFAULT NULL)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_follow';
COMMENT ON PROCEDURE asof.follow IS 'records the history of a publication in the schema job_id';

-- These two open connections from the server.
REVOKE EXECUTE ON ROUTINE asof.check_source, asof.follow FROM PUBLIC;

CREATE PROCEDURE asof.pause(job_id text) LANGUAGE c AS 'MODULE_PATHNAME', 'asof_pause';
COMMENT ON PROCEDURE asof.pause IS 'stops following, while the source keeps the WAL';

CREATE PROCEDURE asof.resume(job_id text, conninfo text DEFAULT NULL)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_resume';
COMMENT ON PROCEDURE asof.resume IS 'goes on following, with a new connection string if given one';

CREATE PROCEDURE asof.resync(job_id text, conninfo text DEFAULT NULL)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_resync';
COMMENT ON PROCEDURE asof.resync IS 'copies the source again, and records what differs as one checkpoint';

CREATE PROCEDURE asof.unfollow(job_id text, drop_slot boolean DEFAULT true)
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_unfollow';
COMMENT ON PROCEDURE asof.unfollow IS 'removes a job and the slot that it made, and keeps the history';

CREATE FUNCTION asof.refuse_insert() RETURNS trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_refuse_insert';
COMMENT ON FUNCTION asof.refuse_insert IS 'the trigger that lets only the follower add to its tables';
