-- Options, arguments and rights of archives. No statement here reaches a store.
\set SHOW_CONTEXT never
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'ftp://localhost/x');
\set VERBOSITY terse
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file://relative');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 's3://');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 's3://key:secret@bucket');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 's3://bucket/a/../b');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (endpoint 'localhost:9000');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (endpoint 'http://key:secret@localhost');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (endpoint 'http://localhost/path?');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (endpoint 'http://localhost:65536');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (region 'a:b');
CREATE SERVER bad FOREIGN DATA WRAPPER asof_fdw OPTIONS (secret_access_key 'secret');

CREATE SERVER cloud FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 's3://bucket/some prefix/');
CALL asof.reindex('cloud');
ALTER SERVER cloud OPTIONS (endpoint 'https://[::1]:9000/', region 'eu-west-1');
CREATE USER MAPPING FOR PUBLIC SERVER cloud OPTIONS (password 'secret');
CREATE USER MAPPING FOR PUBLIC SERVER cloud OPTIONS (session_token E'a\r\nHost: b');

-- A file URL needs both rights, when it is set and when it is used.
CREATE SERVER disk FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file:///nonexistent/vault');
CREATE ROLE regress_archivist IN ROLE pg_read_server_files;
GRANT USAGE ON FOREIGN DATA WRAPPER asof_fdw TO regress_archivist;
SET ROLE regress_archivist;
CREATE SERVER own FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file:///nonexistent/own');
CALL asof.reindex('disk');
RESET ROLE;
GRANT USAGE ON FOREIGN SERVER disk TO regress_archivist;
SET ROLE regress_archivist;
CALL asof.reindex('disk');
RESET ROLE;
GRANT pg_write_server_files TO regress_archivist;

SET ROLE regress_archivist;
CALL asof.archive('disk', '{}');
CALL asof.archive('disk', '{NULL}');
CALL asof.archive('disk', NULL);
CALL asof.archive('disk', '{pg_class}');
CALL asof.restore('disk', 'copy');
CALL asof.reclaim('disk', '-1 day');
CALL asof.reclaim('disk', NULL);
CALL asof.reclaim('disk', '1 day');
RESET ROLE;
CALL asof.reindex(NULL);
CALL asof.reindex('absent');
CALL asof.reindex('asof');
BEGIN READ ONLY;
CALL asof.reindex('disk');
ROLLBACK;

-- Another table of the same name is not taken for the archive's.
CREATE SCHEMA disk;
SELECT asof.create_commit_index('disk.commits');
CALL asof.reindex('disk');

CREATE FOREIGN DATA WRAPPER other;
CREATE SERVER other FOREIGN DATA WRAPPER other OPTIONS (url 'file:///nonexistent/other');
CALL asof.reindex('other');

SET client_min_messages = warning;
DROP FOREIGN DATA WRAPPER other CASCADE;
DROP SCHEMA disk CASCADE;
DROP SERVER cloud, disk CASCADE;
DROP OWNED BY regress_archivist;
DROP ROLE regress_archivist;
