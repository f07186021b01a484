-- Jobs for programs that bring their own replication client.
\set VERBOSITY terse
SET timezone = 'UTC';
CREATE VIEW progress AS
  SELECT job_id, state, commit_lsn, committed_lsn, acked_lsn, last_xid, txns_applied FROM asof.jobs;

SELECT asof.new_job('mine', '7001', 'shop', 'my_slot', 'my_publication');
SELECT source_system_id, source_dbname, slot, publication, slot_owned, consistent_point, pid, lag_bytes
FROM asof.jobs;
TABLE progress;
SELECT asof.new_job('mine', '7002', 'shop', 'other', 'other');
SELECT asof.new_job('', '7002', 'shop', 'other', 'other');
SELECT asof.new_job('null', NULL, 'shop', 'other', 'other');

-- A commit that starts exactly at the consistent point is not yet applied.
UPDATE asof.jobs SET state = 'streaming', slot_owned = true, consistent_point = '0/100', last_error = 'none';
SELECT asof.already_applied('mine', '0/100');
SELECT asof.record_commit('mine', '0/100', '0/130', 750, '2027-01-02 09:00Z');
SELECT asof.already_applied('mine', '0/100'), asof.already_applied('mine', '0/101');
SELECT asof.record_keepalive('mine', '0/500'), asof.record_keepalive('mine', '0/500'),
       asof.record_keepalive('mine', '0/400');
TABLE progress;

-- acked_lsn never falls, and a rollback takes the positions back with the data.
SELECT asof.record_commit('mine', '0/200', '0/230', 751, '2027-01-02 09:01Z');
BEGIN;
SELECT asof.record_commit('mine', '0/600', '0/630', 752, '2027-01-02 09:02Z');
ROLLBACK;

-- No write can break the invariants.
SELECT asof.record_commit('mine', '0/200', '0/700', 753, now());
SELECT asof.record_commit('mine', '0/700', '0/6FF', 753, now());
SELECT asof.record_commit('mine', NULL, '0/700', 753, now());
SELECT asof.record_keepalive('absent', '0/700');
UPDATE asof.jobs SET acked_lsn = '0/0';
UPDATE asof.jobs SET built_in = true;
UPDATE asof.jobs SET state = 'asleep';
UPDATE asof.jobs SET state = NULL;
INSERT INTO asof.jobs SELECT * FROM asof.jobs;
TRUNCATE asof.jobs;
CALL asof.pause('mine');
TABLE progress;
SELECT asof.check_invariants('mine');
BEGIN;
UPDATE asof_storage.asof_jobs_rows SET acked_lsn = '0/1';
SELECT asof.check_invariants('mine');
ROLLBACK;

-- Writing takes a grant, and then reaches only one's own jobs.
CREATE ROLE regress_client;
SET ROLE regress_client;
SELECT asof.new_job('theirs', '7001', 'shop', 'their_slot', 'my_publication');
RESET ROLE;
GRANT INSERT, UPDATE, DELETE ON asof.jobs TO regress_client;
SET ROLE regress_client;
SELECT asof.new_job('theirs', '7001', 'shop', 'their_slot', 'my_publication');
SELECT asof.record_keepalive('theirs', '0/900');
SELECT asof.record_keepalive('mine', '0/900');
UPDATE asof.jobs SET state = 'paused';
DELETE FROM asof.jobs;
DELETE FROM asof.jobs WHERE job_id = 'theirs';
RESET ROLE;

DELETE FROM asof.jobs RETURNING job_id, last_commit_ts = '2027-01-02 09:01Z' AS has_the_time;
DROP VIEW progress;
DROP OWNED BY regress_client;
DROP ROLE regress_client;
