\pset null -
CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), a text, b int)
  SERVER asof;
INSERT INTO h VALUES (1, 1, 'one', 10);

-- A new column is NULL in old rows, even under a dropped column's name.
ALTER FOREIGN TABLE h ADD d date, ADD valid int4range OPTIONS (role 'valid');
ALTER FOREIGN TABLE h DROP a;
ALTER FOREIGN TABLE h ADD a text;
ALTER TABLE h DROP b, ADD b text;
ALTER FOREIGN TABLE h ALTER b SET DEFAULT 'default';
INSERT INTO h (k, c, a) VALUES (1, 2, 'two');
SELECT * FROM h ORDER BY c;
SELECT asof.compact('h');
SELECT * FROM h ORDER BY c;

BEGIN;
ALTER FOREIGN TABLE h DROP a;
INSERT INTO h (k, c) VALUES (1, 3);
ROLLBACK;
SELECT c, a FROM h ORDER BY c;

-- Whatever would give the stored rows another meaning is refused.
ALTER FOREIGN TABLE h ALTER a TYPE bytea;
ALTER TABLE h ALTER k TYPE bigint;
ALTER FOREIGN TABLE h DROP k;
ALTER FOREIGN TABLE h DROP c;
ALTER FOREIGN TABLE h ALTER a OPTIONS (ADD role 'tombstone_if_null');
ALTER FOREIGN TABLE h ALTER k OPTIONS (DROP role);
ALTER FOREIGN TABLE h ADD n int OPTIONS (role 'version');
ALTER FOREIGN TABLE h ALTER valid TYPE int8range;

-- valid is not stored, so it may come and go.
ALTER FOREIGN TABLE h DROP valid;
SELECT * FROM h ORDER BY c;

-- An empty table may change freely.
TRUNCATE h;
ALTER FOREIGN TABLE h ALTER k TYPE text, ALTER c TYPE bigint, ADD n int DEFAULT 5;
ALTER FOREIGN TABLE h ALTER n OPTIONS (ADD role 'version');
INSERT INTO h (k, c) VALUES ('x', 5000000000);
TABLE h;

-- A key that CASCADE takes away leaves an error, not other answers.
CREATE DOMAIN part AS int;
CREATE FOREIGN TABLE g (k int OPTIONS (role 'key'), p part OPTIONS (role 'key'),
  c int OPTIONS (role 'checkpoint')) SERVER asof;
INSERT INTO g VALUES (1, 1, 1), (1, 2, 1);
DROP DOMAIN part CASCADE;
TABLE g;
TRUNCATE g;

DROP FOREIGN TABLE h, g;
