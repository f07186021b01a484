CREATE TEMP VIEW storage AS
  SELECT relname, relowner = (SELECT oid FROM pg_roles WHERE rolname = current_user) AS mine
  FROM pg_class WHERE relnamespace = 'asof_storage'::regnamespace AND relkind <> 'i' AND relname !~ '^asof_jobs' ORDER BY 1;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text)
  SERVER asof;
CREATE FOREIGN TABLE IF NOT EXISTS h (k int) SERVER asof;
TABLE storage;

-- TRUNCATE gives the space back, and can be rolled back.
INSERT INTO h SELECT i, 1, md5(i::text) FROM generate_series(1, 20000) i;
SELECT disk_bytes > 300000 AS large FROM asof.tables;
BEGIN;
TRUNCATE h;
INSERT INTO h VALUES (1, 1, 'after');
TABLE h;
ROLLBACK;
SELECT count(*) FROM h;
TRUNCATE h;
SELECT row_count, disk_bytes < 50000 AS small FROM asof.tables;
INSERT INTO h VALUES (1, 1, 'one');

-- The rows follow the table, and its old name is free.
ALTER FOREIGN TABLE h RENAME TO g;
ALTER FOREIGN TABLE g RENAME k TO id;
CREATE SCHEMA moved;
ALTER FOREIGN TABLE g SET SCHEMA moved;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
TABLE moved.g;
TABLE h;
DROP FOREIGN TABLE h;

CREATE ROLE regress_first;
CREATE ROLE regress_second;
ALTER FOREIGN TABLE moved.g OWNER TO regress_first;
TABLE storage;
REASSIGN OWNED BY regress_first TO regress_second;
INSERT INTO moved.g VALUES (2, 1, 'two');
SELECT * FROM moved.g ORDER BY id;

BEGIN;
DROP FOREIGN TABLE moved.g;
TABLE storage;
ROLLBACK;
SELECT count(*) FROM moved.g;
DROP OWNED BY regress_second;
TABLE storage;
DROP ROLE regress_first, regress_second;

-- Long names that differ only at the end, and names that need quotes
CREATE FOREIGN TABLE moved.a_name_of_the_greatest_length_that_postgresql_allows_a_table_01
  (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
CREATE FOREIGN TABLE moved.a_name_of_the_greatest_length_that_postgresql_allows_a_table_02
  (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
CREATE FOREIGN TABLE moved."Odd ""name"""
  (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO moved."Odd ""name""" VALUES (1, 1) RETURNING *;
TABLE storage;
SET client_min_messages = warning;
DROP SCHEMA moved CASCADE;
TABLE storage;

-- Ordinary event triggers do not fire for a replica.
SET session_replication_role = replica;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO h VALUES (1, 1) RETURNING *;
RESET session_replication_role;

-- Missing storage is an error, never an empty table.
DROP TABLE asof_storage.public_h_blocks;
TABLE h;
DROP FOREIGN TABLE h;
TABLE storage;

BEGIN;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO h VALUES (1, 1);
DROP EXTENSION asof_fdw CASCADE;
SELECT to_regnamespace('asof_storage');
ROLLBACK;
