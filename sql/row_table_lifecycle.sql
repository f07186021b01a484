CREATE ROLE regress_keeper;
CREATE ROLE regress_guest;
CREATE SCHEMA lifecycle;
GRANT ALL ON SCHEMA lifecycle TO regress_keeper, regress_guest;
SET search_path = lifecycle;
\pset tuples_only
\pset format unaligned
CREATE VIEW storage AS
  SELECT relname, relowner::regrole, relacl FROM pg_class
  WHERE relnamespace = 'asof_storage'::regnamespace AND relname LIKE 'lifecycle%' AND relkind = 'r'
  ORDER BY 1;
-- Default privileges must not reach the storage.
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_guest;

SET ROLE regress_keeper;
SELECT asof.create_commit_index('commits'), asof.create_object_catalog('lifecycle.objects');
INSERT INTO commits VALUES ('a', '{}', '2027-01-01');
SELECT asof.insert_object('objects', 1, '{"(1,1,1,1,0,0,0)"}');
SELECT asof.is_ancestor('commits', 'a', 'a');
RESET ROLE;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM regress_guest;
TABLE storage;

-- They are not history tables, nor each other.
SELECT count(*) FROM asof.tables WHERE relation IN ('commits'::regclass, 'objects'::regclass);
SELECT asof.compact('commits');
SELECT asof.parents_of('objects', 'a');
SELECT asof.next_object_seq('pg_class');
SELECT asof.next_object_seq(0);
\set VERBOSITY terse

-- Each function needs the privilege of the statement that would do the same.
SET ROLE regress_guest;
TABLE commits;
TABLE asof_storage.lifecycle_commits_rows;
SELECT asof.parents_of('commits', 'a');
SELECT asof.commit_at('commits', 'infinity');
SELECT asof.commits_between('commits', '-infinity', 'infinity');
SELECT asof.merge_base('commits', 'a', 'a');
SELECT asof.objects_in_order('objects');
SELECT asof.create_commit_index('pg_catalog.commits');
CREATE FOREIGN TABLE stolen (id bytea) SERVER asof
  OPTIONS (kind 'commit_index', storage 'lifecycle_commits', format '1');
ALTER FOREIGN TABLE commits OPTIONS (written_by 'me');
RESET ROLE;
GRANT SELECT (id), INSERT ON commits TO regress_guest;
GRANT SELECT ON objects TO regress_guest;
SET ROLE regress_guest;
INSERT INTO commits VALUES ('b', '{a}', '2027-01-02');
SELECT id FROM commits ORDER BY id;
SELECT asof.parents_of('commits', 'b');
DELETE FROM commits;
SELECT asof.next_object_seq('objects');
SELECT asof.insert_object('objects', 2, '{}');
SELECT asof.obsolete('objects', 1, 1);
SELECT asof.remove_object('objects', 1);
TRUNCATE objects;
RESET ROLE;
GRANT INSERT, UPDATE, DELETE ON objects TO regress_guest;
SET ROLE regress_guest;
SELECT asof.insert_object('objects', 2, '{}'), asof.obsolete('objects', 1, 1),
       asof.remove_object('objects', 2);
RESET ROLE;
BEGIN READ ONLY;
SELECT asof.obsolete('objects', 1, 2);
ROLLBACK;

-- What would part a table from its storage is refused.
ALTER FOREIGN TABLE commits ADD note text;
ALTER FOREIGN TABLE commits DROP label;
ALTER FOREIGN TABLE commits ALTER level TYPE bigint;
ALTER FOREIGN TABLE commits RENAME label TO title;
ALTER FOREIGN TABLE commits OPTIONS (SET storage 'other');
ALTER FOREIGN TABLE commits OPTIONS (DROP kind, DROP format);
ALTER FOREIGN TABLE commits OPTIONS (on_duplicate 'replace');
ALTER FOREIGN TABLE objects OPTIONS (SET release_region '1');
CREATE TABLE parent (LIKE commits) PARTITION BY LIST (level);
ALTER TABLE parent ATTACH PARTITION commits DEFAULT;
CREATE FOREIGN TABLE child PARTITION OF parent DEFAULT SERVER asof OPTIONS (kind 'commit_index');
CREATE FOREIGN TABLE odd (id text) SERVER asof OPTIONS (kind 'commit_index');
CREATE FOREIGN TABLE odd (id text) SERVER asof OPTIONS (kind 'other');
SELECT asof.create_commit_index('pg_temp.commits');
SELECT asof.create_commit_index('commits');
SELECT asof.create_commit_index('a b; DROP TABLE parent');
SELECT asof.create_object_catalog('odd', -1);

-- Missing or changed storage is an error, never an empty table.
\set VERBOSITY default
BEGIN;
DROP TABLE asof_storage.lifecycle_objects_marks;
TABLE objects;
ROLLBACK;
BEGIN;
ALTER TABLE asof_storage.lifecycle_commits_rows ALTER level TYPE text;
SELECT asof.parents_of('commits', 'b');
ROLLBACK;
BEGIN;
DROP INDEX asof_storage.lifecycle_commits_rows_committed_at_checkpoint_id_idx;
TABLE commits;
ROLLBACK;

ALTER FOREIGN TABLE commits RENAME TO renamed;
ALTER FOREIGN TABLE renamed OWNER TO regress_guest;
VACUUM FULL asof_storage.lifecycle_commits_rows;
SELECT asof.parents_of('renamed', 'b');
SELECT asof.create_commit_index('commits');
ALTER FOREIGN TABLE commits OWNER TO regress_keeper;
DROP FOREIGN TABLE objects;
TABLE storage;

SET client_min_messages = warning;
DROP OWNED BY regress_keeper;
SELECT count(*) FROM storage;
DROP SCHEMA lifecycle CASCADE;
DROP ROLE regress_keeper, regress_guest;
