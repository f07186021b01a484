CREATE ROLE regress_owner;
CREATE ROLE regress_other;
CREATE SCHEMA shared;
GRANT ALL ON SCHEMA shared TO regress_owner, regress_other;
SET search_path = shared;
-- Default privileges must not reach the storage.
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_other;

SET ROLE regress_owner;
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), secret text)
  SERVER asof;
INSERT INTO h VALUES (1, 1, 'secret');
SELECT asof.compact('h');
-- Not even the owner may write pages.
UPDATE asof_storage.shared_h_log SET data = '\x00';

SET ROLE regress_other;
TABLE h;
INSERT INTO h VALUES (2, 1);
TRUNCATE h;
SELECT * FROM asof.floor(NULL::h, 1, 1);
SELECT * FROM asof.floor_many(NULL::h, '{1}', 1);
SELECT asof.compact('h');
SELECT * FROM asof.verify('h');
SELECT asof.row_count('h');
SELECT * FROM asof.table_summary('h');
SELECT * FROM asof.table_segments('h');
SELECT relation FROM asof.tables UNION ALL SELECT relation FROM asof.segments;
TABLE asof_storage.shared_h_log;
TABLE asof_storage.shared_h_blocks;
SELECT nextval('asof_storage.shared_h_seq');
CREATE TABLE asof_storage.mine ();
ALTER FOREIGN TABLE h ALTER secret TYPE int;
CREATE FOREIGN TABLE mine (k int OPTIONS (role 'key', id '1'), c int OPTIONS (role 'checkpoint', id '2'))
  SERVER asof OPTIONS (storage 'shared_h');

-- A table that names storage in advance does not get another role's.
CREATE FOREIGN TABLE mine (k int OPTIONS (role 'key', id '1'), c int OPTIONS (role 'checkpoint', id '2'))
  SERVER asof OPTIONS (storage 'shared_next');
SET ROLE regress_owner;
CREATE FOREIGN TABLE next (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO next VALUES (1, 1);
SET ROLE regress_other;
TABLE mine;
DROP FOREIGN TABLE mine;

-- Some columns are not the whole row, and a writer is not shown what it may not read.
SET ROLE regress_owner;
GRANT SELECT (k), INSERT ON h TO regress_other;
SET ROLE regress_other;
SELECT k FROM h;
SELECT secret FROM h;
SELECT k FROM asof.floor(NULL::h, 1, 1);
INSERT INTO h VALUES (2, 1);
INSERT INTO h VALUES (1, 1);

-- A view lends its owner's rights to its own query only.
SET ROLE regress_owner;
REVOKE ALL ON h FROM regress_other;
CREATE VIEW lent AS SELECT secret FROM h WHERE k = 1;
GRANT SELECT ON lent TO regress_other;
SET ROLE regress_other;
TABLE lent;
SELECT * FROM asof.floor(NULL::lent, 1, 1);

-- A prepared call notices a REVOKE.
SET ROLE regress_owner;
GRANT SELECT ON h TO regress_other;
SET ROLE regress_other;
PREPARE look AS SELECT secret FROM asof.floor(NULL::h, 1, 1);
EXECUTE look;
SELECT relation, row_count FROM asof.tables;
SELECT asof.compact('h');
SET ROLE regress_owner;
REVOKE SELECT ON h FROM regress_other;
SET ROLE regress_other;
EXECUTE look;

-- A former owner keeps nothing.
RESET ROLE;
ALTER FOREIGN TABLE next OWNER TO regress_other;
SET ROLE regress_owner;
TABLE next;
TABLE asof_storage.shared_next1_log;

RESET ROLE;
DROP OWNED BY regress_owner, regress_other;
DROP SCHEMA shared;
DROP ROLE regress_owner, regress_other;
