-- What a role can do with its own objects and options gains it nothing.
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE ROLE regress_owner;
CREATE ROLE regress_other;
CREATE SCHEMA shared;
GRANT ALL ON SCHEMA shared TO regress_owner, regress_other;
SET search_path = shared;

SET ROLE regress_owner;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text,
                        valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, 1, 'secret');
SELECT asof.create_commit_index('ci');
INSERT INTO ci (id, parents, committed_at, label) SELECT int4send(i), '{}', 'epoch', 'secret' FROM generate_series(1, 50) i;
ANALYZE h, ci;

-- Options
ALTER FOREIGN TABLE h OPTIONS (SET storage 'asof_jobs');
ALTER FOREIGN TABLE h OPTIONS (kind 'jobs');
ALTER FOREIGN TABLE h OPTIONS (indexes '1');
ALTER FOREIGN TABLE h ALTER v OPTIONS (SET id '1');
ALTER FOREIGN TABLE h ALTER v OPTIONS (fill '00');
ALTER FOREIGN TABLE ci OPTIONS (SET storage 'asof_jobs');
CREATE FOREIGN TABLE jobs () SERVER asof OPTIONS (kind 'jobs', storage 'asof_jobs');
CREATE FOREIGN TABLE every (checkpoint int) SERVER asof_every_checkpoint;
CREATE SERVER mine FOREIGN DATA WRAPPER asof_fdw;
SET ROLE regress_other;
CREATE FOREIGN TABLE mine () SERVER asof OPTIONS (kind 'commit_index', storage 'shared_ci');

-- An owner cannot write pages, nor give those that it has another type.
SET ROLE regress_owner;
INSERT INTO asof_storage.shared_h_log VALUES (0, 0, '\x00');
CREATE FOREIGN TABLE retyped (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v numeric[]) SERVER asof;
INSERT INTO asof_storage.shared_retyped_log TABLE asof_storage.shared_h_log;
TABLE retyped;
BEGIN;
ALTER TABLE asof_storage.shared_h_log ALTER data TYPE bytea;
UPDATE asof_storage.shared_h_log SET data = '\x00';
ALTER TABLE asof_storage.shared_h_log ALTER data TYPE asof_storage.page;
ROLLBACK;

-- Neither a barrier view's hidden rows nor the statistics reach a reader's function.
CREATE VIEW barrier WITH (security_barrier) AS SELECT v FROM h WHERE v LIKE 'public%';
CREATE VIEW labels WITH (security_barrier) AS SELECT label FROM ci WHERE label LIKE 'public%';
GRANT SELECT ON barrier, labels TO regress_other;
SET ROLE regress_other;
CREATE FUNCTION tell(a text, b text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.001
  AS $$BEGIN RAISE WARNING 'saw %', a; RETURN true; END$$;
CREATE OPERATOR === (FUNCTION = tell, LEFTARG = text, RIGHTARG = text, RESTRICT = eqsel);
SELECT * FROM barrier WHERE v === '';
SELECT * FROM labels WHERE label === '';
SELECT FROM h WHERE v === '';
SELECT FROM ci WHERE label === '';
SELECT count(*) FROM pg_stats WHERE schemaname IN ('shared', 'asof_storage') AND tablename LIKE '%ci%';
SET ROLE regress_owner;
SELECT FROM ci WHERE label === '' LIMIT 0;  -- whose owner it does reach
SET ROLE regress_other;

-- A stranger's look-alikes never pass to the table's owner, whose rights they would then use.
CREATE FUNCTION h_at(text) RETURNS name LANGUAGE sql SECURITY DEFINER
  AS '/* made by asof.expose */ SELECT current_user';
CREATE VIEW h_at_row AS SELECT checkpoint AS _at, h.k FROM asof.every_int4, h;
RESET ROLE;
COMMENT ON FOREIGN TABLE h IS 'not exposed';
ALTER FOREIGN TABLE h ADD w int;
SELECT relowner::regrole FROM pg_class WHERE oid = 'h_at_row'::regclass;
SELECT asof.expose('h');
DROP VIEW h_at_row;
SELECT asof.expose('h');
SELECT (SELECT left(prosrc, 23) FROM pg_proc WHERE oid = 'h_at(int)'::regprocedure) = left(prosrc, 23) AS looks_alike,
       h_at('')
FROM pg_proc WHERE oid = 'h_at(text)'::regprocedure;

-- Nor does a former owner's pass to the next.
ALTER FUNCTION h_at(text) OWNER TO regress_owner;
ALTER FOREIGN TABLE h OWNER TO regress_other;
SELECT oid::regprocedure, proowner::regrole FROM pg_proc WHERE proname = 'h_at' ORDER BY prosecdef;

RESET search_path;
DROP SCHEMA shared CASCADE;
DROP ROLE regress_owner, regress_other;
