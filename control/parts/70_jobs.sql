CREATE FOREIGN TABLE asof.jobs (
  job_id           text    NOT NULL,
  state            text    NOT NULL,
  source_system_id text    NOT NULL,
  source_dbname    text    NOT NULL,
  slot             text    NOT NULL,
  publication      text    NOT NULL,
  slot_owned       boolean NOT NULL,
  consistent_point pg_lsn,
  commit_lsn       pg_lsn  NOT NULL,
  committed_lsn    pg_lsn  NOT NULL,
  acked_lsn        pg_lsn  NOT NULL,
  last_xid         bigint,
  last_commit_ts   timestamptz,
  txns_applied     bigint  NOT NULL,
  last_error       text,
  owner            regrole NOT NULL,
  built_in         boolean NOT NULL,
  copy_pending     boolean NOT NULL,
  checkpoint       bigint,
  checkpoint_ts    timestamptz,
  source_dboid     oid,
  pid              integer,
  lag_bytes        bigint,
  lag_seconds      double precision,
  copying          text,
  copied_rows      bigint,
  expected_rows    bigint
) SERVER asof OPTIONS (kind 'jobs');
COMMENT ON FOREIGN TABLE asof.jobs IS 'how far each job has followed its source';

-- The third heap holds the connection strings, which nobody may read and no dump carries.
SELECT pg_catalog.pg_extension_config_dump('asof_storage.asof_jobs_rows', '');
SELECT pg_catalog.pg_extension_config_dump('asof_storage.asof_jobs_tables', '');
GRANT SELECT ON asof.jobs, asof_storage.asof_jobs_rows, asof_storage.asof_jobs_tables TO PUBLIC;

CREATE FUNCTION asof.new_job(
  job_id text, source_system_id text, source_dbname text, slot text, publication text)
  RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'asof_new_job';
COMMENT ON FUNCTION asof.new_job IS 'adds a job for a program with its own replication client';

CREATE FUNCTION asof.already_applied(job_id text, final_lsn pg_lsn) RETURNS boolean
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_already_applied';
COMMENT ON FUNCTION asof.already_applied IS 'whether the job has applied that transaction';

CREATE FUNCTION asof.record_commit(
  job_id text, commit_lsn pg_lsn, end_lsn pg_lsn, xid bigint, commit_ts timestamptz)
  RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'asof_record_commit';
COMMENT ON FUNCTION asof.record_commit IS 'moves a job past a transaction whose data it is writing';

CREATE FUNCTION asof.record_keepalive(job_id text, wal_end pg_lsn) RETURNS boolean
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_record_keepalive';
COMMENT ON FUNCTION asof.record_keepalive IS 'raises a job''s acked_lsn; true if it moved';

CREATE FUNCTION asof.check_invariants(job_id text) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'asof_check_invariants';
COMMENT ON FUNCTION asof.check_invariants IS 'raises an error if a job''s positions are out of order';
