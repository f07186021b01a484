CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text)
  SERVER asof;
SELECT * FROM asof.verify('h');
INSERT INTO h SELECT i, 1, md5(i::text) FROM generate_series(1, 5000) i;
SELECT asof.compact('h');
SELECT * FROM asof.verify('h');

-- The numbers in a problem depend on how the rows were laid out.
CREATE TEMP VIEW problems AS
  SELECT DISTINCT segment IS NOT NULL AS in_segment, regexp_replace(problem, '\d+', 'N', 'g') AS problem
  FROM asof.verify('h') ORDER BY 2;

BEGIN;
UPDATE asof_storage.public_h_blocks SET data = set_byte(data, 500, get_byte(data, 500) # 1)
WHERE page = 1;
TABLE problems;
ROLLBACK;

BEGIN;
UPDATE asof_storage.public_h_blocks SET data = substr(data, 1, 3) WHERE page = 1;
TABLE problems;
ROLLBACK;

BEGIN;
DELETE FROM asof_storage.public_h_blocks WHERE page = 1;
TABLE problems;
ROLLBACK;

BEGIN;
UPDATE asof_storage.public_h_log SET data = set_byte(data, 20, get_byte(data, 20) # 1);
TABLE problems;
ROLLBACK;

-- Blocks without a log are lost rows, not an empty table.
BEGIN;
DELETE FROM asof_storage.public_h_log;
TABLE problems;
ROLLBACK;

TABLE problems;
SELECT count(*) FROM h;

-- A query checks what it reads, too. TRUNCATE leaves no sound copy of the page in the heap.
CREATE TEMP TABLE pages AS TABLE asof_storage.public_h_blocks;
UPDATE pages SET data = set_byte(data, 500, get_byte(data, 500) # 1) WHERE page = 1;
TRUNCATE asof_storage.public_h_blocks;
INSERT INTO asof_storage.public_h_blocks TABLE pages;
\connect
\set VERBOSITY sqlstate
SELECT max(v) FROM h;
\set VERBOSITY default

SELECT * FROM asof.verify('pg_am');
DROP FOREIGN TABLE h;
