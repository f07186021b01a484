-- Everything in the schema asof, tried by each kind of role. "no" is a refusal for lack of a right.
SET client_min_messages = warning;
CREATE ROLE regress_stranger;
CREATE ROLE regress_columns;
CREATE ROLE regress_reader;
CREATE ROLE regress_writer;
CREATE ROLE regress_owner;
CREATE SCHEMA app AUTHORIZATION regress_owner;
GRANT USAGE ON SCHEMA app TO PUBLIC;
GRANT INSERT, UPDATE, DELETE ON asof.jobs TO regress_owner, regress_writer;
-- Without an endpoint, whoever may use it gets as far as HV00J.
CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 's3://bucket');
GRANT USAGE ON FOREIGN SERVER vault TO regress_owner;

SET ROLE regress_owner;
CREATE FOREIGN TABLE app.h (k int OPTIONS (role 'key'), c bigint OPTIONS (role 'checkpoint'), v int,
                            secret text, valid int8range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO app.h VALUES (1, 1, 1, 'secret'), (1, 2, 2, 'secret');
SELECT asof.compact('app.h'), asof.create_index('app.h', '{secret}');
UPDATE app.h SET v = 3;
SELECT asof.expose('app.h'), asof.create_commit_index('app.ci'), asof.create_object_catalog('app.oc');
INSERT INTO app.ci (id, parents, committed_at, checkpoint) VALUES ('a', '{}', '2020-01-01', 1);
SELECT asof.insert_object('app.oc', 1, '{"(1,1048577,1048577,1,0,1,0)"}');
SELECT asof.new_job('job', '1', 'db', 'slot', 'publication');
GRANT SELECT (k, c, v, valid), UPDATE (v) ON app.h TO regress_columns;
GRANT SELECT (id), INSERT (id) ON app.ci TO regress_columns;
GRANT SELECT (object_seq) ON app.oc TO regress_columns;
GRANT SELECT ON app.h, app.ci, app.oc TO regress_reader;
GRANT SELECT, INSERT, UPDATE, DELETE ON app.h, app.ci, app.oc TO regress_writer;
RESET ROLE;

-- In front of pg_catalog, these break whatever leaves a catalog, a type or an operator unqualified.
CREATE SCHEMA trap;
GRANT USAGE ON SCHEMA trap TO PUBLIC;
DO $$
DECLARE
  o record;
BEGIN
  FOR o IN SELECT unnest('{pg_class, pg_proc, pg_type, pg_namespace, pg_depend, pg_rewrite, pg_roles, pg_attribute, text, name, oid, bool, bytea, int4, int8, int8range, regclass, timestamptz}'::text[]) AS name
  LOOP
    EXECUTE format('CREATE TABLE trap.%I ()', o.name);
  END LOOP;
  FOR o IN SELECT oprname, oprleft::regtype AS l, oprright::regtype AS r, 'f' || oid AS f FROM pg_operator
           WHERE oprname IN ('=', '<=', '@>') AND oprleft::regtype::text ~ '^(integer|bigint|text|oid|name|anyrange)$'
  LOOP
    EXECUTE format($f$CREATE FUNCTION trap.%I(%s, %s) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
                      CREATE OPERATOR trap.%s (FUNCTION = trap.%1$I, LEFTARG = %2$s, RIGHTARG = %3$s)$f$,
                   o.f, o.l, o.r, o.oprname);
  END LOOP;
END $$;

-- Undoes what it does. For a view, "none" says that it showed no row.
CREATE FUNCTION try(role text, sql text, path text DEFAULT 'pg_catalog') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  rows bigint;
BEGIN
  PERFORM set_config('role', 'regress_' || role, true), set_config('search_path', path, true);
  EXECUTE sql;
  GET DIAGNOSTICS rows = ROW_COUNT;
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN OTHERS THEN
  RETURN CASE SQLSTATE WHEN 'UNDO0' THEN CASE WHEN sql ~ '^TABLE' AND rows = 0 THEN 'none' ELSE 'yes' END
                       WHEN '42501' THEN 'no' ELSE SQLSTATE END;
END $$;

CREATE TABLE uses (place serial, sql text);
INSERT INTO uses (sql) SELECT regexp_split_to_table(btrim($$
SELECT k FROM app.h WHERE asof.at(valid, 1)
SELECT secret FROM app.h
SELECT k FROM app.h WHERE secret IS NULL
SELECT k FROM app.h ORDER BY secret
SELECT h.secret FROM (VALUES (1)) q (k) JOIN app.h ON h.k OPERATOR(pg_catalog.=) q.k AND asof.at(valid, 1)
INSERT INTO app.h VALUES (2, 1)
UPDATE app.h SET v = 0
UPDATE app.h SET v = 0 RETURNING secret
UPDATE app.h SET secret = NULL
DELETE FROM app.h
TRUNCATE app.h
ALTER FOREIGN TABLE app.h ADD w int DEFAULT 1
ALTER FOREIGN TABLE app.h RENAME TO g
ALTER FOREIGN TABLE app.h ADD CHECK (k IS NOT NULL)
ALTER FOREIGN TABLE app.h OPTIONS (retain '5', on_duplicate 'replace')
DROP FOREIGN TABLE app.h
SELECT k FROM asof.floor(NULL::app.h, 1, 1)
SELECT k FROM asof.floor_many(NULL::app.h, '{1}', 1)
SELECT asof.prune('app.h', 2)
SELECT asof.rewind('app.h', 1)
SELECT asof.compact('app.h')
SELECT asof.verify('app.h')
SELECT asof.row_count('app.h')
SELECT asof.checkpoint_bounds('app.h')
SELECT asof.table_summary('app.h')
SELECT asof.table_segments('app.h')
SELECT asof.table_overlays('app.h')
SELECT asof.table_columns('app.h')
SELECT asof.table_indexes('app.h')
SELECT asof.create_index('app.h', '{v}')
SELECT asof.drop_index('app.h', '{secret}')
SELECT k FROM app.h WHERE secret OPERATOR(pg_catalog.=) 'secret'
TABLE asof.indexes
TABLE asof.columns
TABLE asof.progress
TABLE asof.tables
TABLE asof.segments
TABLE asof.overlays
TABLE asof.readable_tables
SELECT asof.expose('app.h')
SELECT asof.unexpose('app.h')
SELECT asof.check_horizon('app.h', 1)
SELECT asof.check_lengths(ARRAY[1], ARRAY[1])
SELECT secret FROM app.h_at(1)
SELECT secret FROM app.h_get_many('{1}', '{1}')
SELECT app.h_diff(1, 2)
SELECT secret FROM app.h_at_row WHERE _at OPERATOR(pg_catalog.=) 1
SELECT FROM asof.every_int4 WHERE checkpoint OPERATOR(pg_catalog.=) 1
SELECT FROM asof.every_int8 WHERE checkpoint OPERATOR(pg_catalog.=) 1
SELECT FROM asof.every_date WHERE checkpoint OPERATOR(pg_catalog.=) 'epoch'
SELECT FROM asof.every_timestamp WHERE checkpoint OPERATOR(pg_catalog.=) 'epoch'
SELECT FROM asof.every_timestamptz WHERE checkpoint OPERATOR(pg_catalog.=) 'epoch'
SELECT asof.bitmap_values(asof.bitmap('{1}')), asof.overlay_rank(asof.bitmap('{1}'), 1)
SELECT asof.verify_overlays(asof.sort_overlays(asof.tombstone_overlay_fields('{}', '{1}')))
SELECT asof.overlay_resolve('{}', 1, '{1}')
CREATE FOREIGN TABLE app.g (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof
SELECT asof.create_commit_index('app.g')
SELECT id FROM app.ci
SELECT label FROM app.ci
INSERT INTO app.ci (id, parents, committed_at) VALUES ('b', '{}', 'epoch')
DELETE FROM app.ci
SELECT asof.parents_of('app.ci', 'a')
SELECT asof.commits_between('app.ci', 'epoch', 'now')
SELECT asof.commit_at('app.ci', 'now')
SELECT asof.checkpoint_at('app.ci', 'now')
SELECT asof.merge_base('app.ci', 'a', 'a')
SELECT asof.is_ancestor('app.ci', 'a', 'a')
SELECT asof.create_object_catalog('app.g')
SELECT object_seq FROM app.oc
SELECT live FROM app.oc
SELECT asof.insert_object('app.oc', 2, '{"(1,2097153,2097153,1,0,1,0)"}')
SELECT asof.remove_object('app.oc', 1)
SELECT asof.obsolete('app.oc', 1, 1048577)
SELECT asof.contains_object('app.oc', 1)
SELECT asof.objects_in_order('app.oc')
SELECT asof.reclaim_boundary('app.oc', 0)
SELECT asof.objects_for_entry_range('app.oc', 1, 0, 1)
SELECT asof.region_max_entry_id('app.oc', 1)
SELECT asof.next_object_seq('app.oc')
TABLE asof.jobs
SELECT asof.new_job('mine', '1', 'db', 'slot', 'publication')
SELECT asof.already_applied('job', '0/1'), asof.check_invariants('job')
SELECT asof.record_commit('job', '0/1', '0/2', 1, 'epoch')
SELECT asof.record_keepalive('job', '0/1')
UPDATE asof.jobs SET state = 'paused'
DELETE FROM asof.jobs
SELECT asof.check_source('', 'publication')
CALL asof.follow('mine', '', 'publication')
CALL asof.pause('job')
CALL asof.resume('job')
CALL asof.archive('vault', '{app.h}')
CALL asof.restore('vault', 'app')
CALL asof.reindex('vault')
CALL asof.reclaim('vault', '1 day')
SELECT asof.fdw_validator('{url=file:///vault}', 1417)
$$, E'\n'), E'\n');

SELECT try('stranger', sql) AS stranger, try('columns', sql) AS columns, try('reader', sql) AS reader,
       try('writer', sql) AS writer, try('owner', sql) AS owner, left(sql, 60) AS statement
FROM uses ORDER BY place;

SELECT sql AS depends_on_search_path FROM uses
WHERE try('owner', sql, 'trap, pg_catalog') <> try('owner', sql) ORDER BY place;
SELECT try('owner', 'SELECT 1 = 1', 'trap, pg_catalog') AS the_trap_works;

-- These two refuse a transaction block. A role with rights on asof.jobs has none on another's job.
SET ROLE regress_writer;
CALL asof.resync('job');
CALL asof.unfollow('job');
RESET ROLE;
INSERT INTO uses (sql) VALUES ('asof.resync'), ('asof.unfollow');

-- Whatever this lists needs a line above. Only PostgreSQL can call the types that it leaves out.
SELECT name AS not_tried FROM (
  SELECT proname FROM pg_proc WHERE pronamespace = 'asof'::regnamespace
    AND prorettype <> ALL ('{trigger, event_trigger, fdw_handler, internal}'::regtype[])
  UNION SELECT relname FROM pg_class WHERE relnamespace = 'asof'::regnamespace AND relkind <> 'c'
) objects (name) WHERE NOT EXISTS (SELECT FROM uses WHERE sql ~ ('asof\.' || name || '\M')) ORDER BY 1;
SELECT proname AS security_definer FROM pg_proc WHERE pronamespace = 'asof'::regnamespace AND prosecdef;

-- Rights on a table give none on its storage, and anyone may only read the jobs.
SELECT relname, role, privilege
FROM pg_class, unnest('{stranger, columns, reader, writer}'::text[]) role,
     unnest('{SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER, REFERENCES}'::text[]) privilege
WHERE relnamespace = 'asof_storage'::regnamespace AND relkind <> 'i'
  AND has_table_privilege('regress_' || role, oid, privilege)
ORDER BY 1, 2, 3;

-- USAGE on the server is what lets a role make tables.
BEGIN;
REVOKE USAGE ON FOREIGN SERVER asof FROM PUBLIC;
SELECT try('owner', sql) AS without_usage FROM uses WHERE sql ~ '^CREATE FOREIGN|create_(commit|object)';
GRANT USAGE ON FOREIGN SERVER asof TO regress_owner;
SELECT sql AS needs_more FROM uses WHERE try('owner', sql) = 'no' ORDER BY place;
ROLLBACK;

DELETE FROM asof.jobs;
DROP SERVER vault;
DROP SCHEMA app, trap CASCADE;
DROP TABLE uses;
DROP FUNCTION try;
DROP OWNED BY regress_owner, regress_writer;
DROP ROLE regress_stranger, regress_columns, regress_reader, regress_writer, regress_owner;
